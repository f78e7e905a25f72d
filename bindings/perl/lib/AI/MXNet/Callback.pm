package AI::MXNet::Callback;

use v5.36;

use Time::HiRes qw(CLOCK_MONOTONIC clock_gettime);

use AI::MXNet::Arguments qw(REQUIRED arguments integer_of);
use AI::MXNet::Logging;
use AI::MXNet::Model;

my @LOGGER = (logger => 'AI::MXNet::Logging');

sub _values_text ($metric, $format) {
    my $values = $metric->get_name_value;
    return map { sprintf $format, $_, $values->{$_} } sort keys %$values;
}

sub Speedometer ($, @args) {
    my ($batch_size, $frequent, $auto_reset, $logger) =
        arguments(\@args, batch_size => REQUIRED, frequent => 50, auto_reset => 1, @LOGGER);
    integer_of('batch_size', $batch_size, 1);
    integer_of('frequent',   $frequent,   1);
    my ($since_time, $since_batch, $last_batch);
    return sub ($param) {
        my ($batch, $now) = ($param->nbatch, clock_gettime(CLOCK_MONOTONIC));
        my $is_first = !defined $last_batch || $batch <= $last_batch;
        $last_batch = $batch;
        return if !$is_first && $batch % $frequent;
        if (!$is_first) {
            $logger->info("Epoch[%d] Batch [%d-%d]\tSpeed: %.2f samples/sec%s",
                $param->epoch, $auto_reset ? $since_batch : 0, $batch,
                ($batch - $since_batch) * $batch_size / ($now - $since_time),
                join '', _values_text($param->eval_metric, "\t%s=%f"));
            $param->eval_metric->reset_local if $auto_reset;
        }
        ($since_time, $since_batch) = ($now, $batch);
        return;
    };
}

sub log_train_metric ($, @args) {
    my ($period, $auto_reset, $logger) =
        arguments(\@args, period => REQUIRED, auto_reset => 0, @LOGGER);
    integer_of('period', $period, 1);
    return sub ($param) {
        return if $param->nbatch % $period;
        $logger->info('Iter[%d] Batch[%d] %s', $param->epoch, $param->nbatch, $_)
            for _values_text($param->eval_metric, 'Train-%s=%f');
        $param->eval_metric->reset_local if $auto_reset;
        return;
    };
}

sub _every ($period, $save) {
    integer_of('period', $period, 1);
    return sub ($epoch, @model) { ($epoch + 1) % $period or $save->($epoch + 1, @model); return };
}

sub do_checkpoint ($, @args) {
    my ($prefix, $period) = arguments(\@args, prefix => REQUIRED, period => 1);
    return _every($period, sub (@state) { AI::MXNet::Model->save_checkpoint($prefix, @state) });
}

sub module_checkpoint ($, @args) {
    my ($module, $prefix, $period, $saves_states) = arguments(\@args,
        mod => REQUIRED, prefix => REQUIRED, period => 1, save_optimizer_states => 0);
    return _every($period,
        sub ($epoch, @) { $module->save_checkpoint($prefix, $epoch, $saves_states) });
}

package AI::MXNet::Callback::BatchEndParam {
    sub new ($class, %self) { return bless \%self, $class }
    sub epoch ($self)       { return $self->{epoch} }
    sub nbatch ($self)      { return $self->{nbatch} }
    sub eval_metric ($self) { return $self->{eval_metric} }
}

1;

__END__

=head1 NAME

AI::MXNet::Callback - progress reports and checkpoints for a module's fit

=head1 SYNOPSIS

    $module->fit($batches, num_epoch => 5,
        batch_end_callback => mx->callback->Speedometer(128, 100),
        epoch_end_callback => mx->callback->do_checkpoint('model'));

=head1 DESCRIPTION

C<< mx->callback >> is this class, and each of its methods returns a code reference. After a batch,
a callback gets an object with C<epoch>, C<nbatch> and C<eval_metric>. After an epoch, it gets the
epoch's number, the symbol, and the hashes of arguments and auxiliary states.

=head1 AFTER A BATCH

These also take a C<logger>; see L<AI::MXNet::Logging>. With C<auto_reset>, the metric covers only
the batches since the last report.

=head2 Speedometer

    mx->callback->Speedometer($batch_size, frequent => 50, auto_reset => 1)

Logs the examples a second and the metric, every C<frequent> batches.

=head2 log_train_metric

    mx->callback->log_train_metric($period, auto_reset => 0)

Logs the metric every C<$period> batches.

=head1 AFTER AN EPOCH

=head2 do_checkpoint, module_checkpoint

    mx->callback->do_checkpoint($prefix, period => 1)
    mx->callback->module_checkpoint($module, $prefix, period => 1, save_optimizer_states => 0)

Save a checkpoint after every C<period> epochs, numbered by the epochs that are done.

=cut
