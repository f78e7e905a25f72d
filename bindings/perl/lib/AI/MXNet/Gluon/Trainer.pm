package AI::MXNet::Gluon::Trainer;

use v5.36;

use List::Util qw(uniq);

use AI::MXNet::Arguments qw(REQUIRED arguments);
use AI::MXNet::AutoGrad;
use AI::MXNet::Classes qw(number_of one_of);
use AI::MXNet::Error   qw(fail shown);
use AI::MXNet::Files   qw(read_bytes write_bytes);
use AI::MXNet::Optimizer;

use parent 'AI::MXNet::Configurable';

my @STEP = (batch_size => REQUIRED, ignore_stale_grad => 0);

sub signature ($) {
    return (params => REQUIRED, optimizer => REQUIRED, optimizer_params => {}, kvstore => 'device');
}

sub BUILD ($self) {
    my ($optimizer, $settings) = ($self->{optimizer}, $self->{optimizer_params} // {});
    one_of(kvstore => $self->{kvstore}, qw(device local dist_sync dist_device_sync));
    fail("optimizer_params is ${\ shown($settings)}; expected a hash") if ref $settings ne 'HASH';
    fail('optimizer_params goes with a name, not with an optimizer')
        if ref $optimizer && %$settings;
    $optimizer = AI::MXNet::Optimizer->create($optimizer, $settings) if !ref $optimizer;
    $self->{_updater} = AI::MXNet::Optimizer->get_updater($optimizer);
    $self->{_scale}   = $optimizer->rescale_grad;

    my $params = $self->{params} = [_ordered($self->{params})];
    $optimizer->{param_dict} = { map { $_ => $params->[$_] } keys @$params };
    if ($self->{kvstore} =~ /^dist/) {
        require AI::MXNet::Gluon::Replicas;
        $self->{_replicas} = AI::MXNet::Gluon::Replicas->new($self->{kvstore}, $params);
    }
    return;
}

# Each parameter once. Saved states go by position, and a table's order is by name.
sub _ordered ($params) {
    $params = { map { @$_ } $params->items->@* } if $params isa AI::MXNet::Gluon::ParameterDict;
    $params = [@$params{ sort keys %$params }]   if ref $params eq 'HASH';
    fail("params is ${\ shown($params)}; expected a ParameterDict, a hash or a list of parameters")
        if ref $params ne 'ARRAY' || grep { !($_ isa AI::MXNet::Gluon::Parameter) } @$params;
    return uniq @$params;
}

sub optimizer ($self)                { return $self->{_updater}->optimizer }
sub learning_rate ($self)            { return $self->optimizer->learning_rate }
sub set_learning_rate ($self, $rate) { return $self->optimizer->set_learning_rate($rate) }

sub _trained ($self) {
    return grep { $self->{params}[$_]->grad_req ne 'null' } keys $self->{params}->@*;
}

sub step ($self, @args) {
    my @due = $self->_begin_update(arguments(\@args, @STEP));
    $self->_sum_gradients(@due);
    return $self->_update(@due);
}

sub allreduce_grads ($self) {
    if (my $replicas = $self->{_replicas}) {
        $replicas->share_new_weights;
        $replicas->agree_on_freshness;
    }
    return $self->_sum_gradients($self->_trained);
}

sub update ($self, @args) {
    return $self->_update($self->_begin_update(arguments(\@args, @STEP)));
}

# Returns the positions of the parameters to update. Nothing has changed if this fails.
sub _begin_update ($self, $batch_size, $ignores_stale) {
    number_of(batch_size => $batch_size);
    if (my $replicas = $self->{_replicas}) {
        $replicas->share_new_weights;
        $replicas->agree_on_freshness if $ignores_stale;
        $batch_size = $replicas->mean_batch_size($batch_size);
    }
    fail("batch_size is $batch_size; expected more than 0") if $batch_size <= 0;
    my @due;
    for my $index ($self->_trained) {
        my $param  = $self->{params}[$index];
        my $copies = $ignores_stale && $param->{_pending} ? [] : $param->list_data;
        my @stale  = grep { !$_->_fresh_grad } @$copies;
        fail("no backward pass has reached the parameter '${\ $param->name}' on "
            . "${\ $stale[0]->context} since the last step; if the network is meant to leave it "
            . 'out, pass ignore_stale_grad => 1')
            if @stale && !$ignores_stale;
        push @due, $index if @stale < @$copies;
    }
    $self->optimizer->rescale_grad($self->{_scale} / $batch_size);
    return @due;
}

sub _sum_gradients ($self, @indices) {
    return $self->{_replicas}->sum_gradients(@indices) if $self->{_replicas};
    for my $index (@indices) {
        my ($copies, $grads) = map { $self->{params}[$index]->$_ } qw(list_data list_grad);
        next if @$grads == 1;

        # A context that sat out this step would repeat an earlier batch.
        my @fresh = @$grads[grep { $copies->[$_]->_fresh_grad } keys @$copies] or next;
        require AI::MXNet::KVStore;
        my $store = $self->{_store} //= AI::MXNet::KVStore->create($self->{kvstore});
        my $key   = "$index " . $fresh[0]->dtype;    # A parameter may be cast between steps.
        $store->init($key, $fresh[0]) if !$self->{_is_stored}{$key}++;
        $store->push($key, \@fresh);
        $store->pull($key, out => $grads, ignore_sparse => 0);
    }
    return;
}

# The first copy takes the step, and the others follow it.
sub _update ($self, @indices) {
    my @params = $self->{params}->@[@indices];
    my @copies = map { $_->list_data } @params;
    $self->{_updater}->call(
        \@indices, [map { $_->list_grad->[0] } @params], [map { $_->[0] } @copies]);
    AI::MXNet::AutoGrad->pause(sub {
        for my $weights (@copies) {
            $weights->[0]->copyto($_) for @$weights[1 .. $#$weights];
            $_->_fresh_grad(0)        for @$weights;
        }
    });
    return;
}

sub save_states ($self, $path) {
    return write_bytes($path, $self->{_updater}->get_states(dump_optimizer => 1));
}

sub load_states ($self, $path) {
    my $bytes = read_bytes($path);
    eval { $self->{_updater}->set_states($bytes); 1 } or fail("cannot load $path: " . $@->message);
    return;
}

1;

__END__

=head1 NAME

AI::MXNet::Gluon::Trainer - applies an optimizer to a network's parameters

=head1 SYNOPSIS

    my $trainer = gluon->Trainer($net->collect_params, 'sgd', { learning_rate => 0.1 });
    mx->autograd->record(sub { $loss->($net->($x), $y) })->backward;
    $trainer->step($x->len);

=head1 ARGUMENTS

    gluon->Trainer($params, $optimizer, optimizer_params => {}, kvstore => 'device')

The parameters are a ParameterDict, a hash or a list. The optimizer is an L<AI::MXNet::Optimizer>,
or its name with C<optimizer_params>. Where a parameter has several contexts, a C<device> or a
C<local> store sums their gradients; the first copy is then updated, and the others follow it.

With C<dist_sync> or C<dist_device_sync> the sum is also over the ranks of a job, so C<step> takes
the size of all their batches together; if they give different sizes, all use the mean. Every rank
must make the trainer, from parameters of the same names, and take each step at the same rate.
Rank 0's weights replace the others' when the trainer is made, or at the first step if their shapes
were deferred.

=head1 METHODS

=head2 step

    $trainer->step($batch_size, ignore_stale_grad => 0)

Updates the parameters from their gradients, divided by the batch size. One that no backward pass
has reached since the last step is an error, or with C<ignore_stale_grad> is left as it is.

=head2 allreduce_grads, update

The two halves of C<step>, so that the sums can be changed in between. C<update> takes the arguments
of C<step>, and reads the gradients on the first context.

=head2 optimizer, learning_rate, set_learning_rate

The optimizer and its current rate, which can be set if it has no scheduler.

=head2 save_states, load_states

Write and read a file of the L<optimizer's states|AI::MXNet::Updater/get_states>, counts and rate.
To resume, make the trainer with the same arguments and then load the file.

=head2 signature

See L<AI::MXNet::Configurable>.

=cut
