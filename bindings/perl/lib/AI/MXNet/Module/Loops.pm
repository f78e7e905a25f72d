package AI::MXNet::Module::Loops;

# A module's loops over an iterator: training, scoring and prediction.

use v5.36;

use Scalar::Util qw(blessed);
use Time::HiRes  qw(CLOCK_MONOTONIC clock_gettime);

use AI::MXNet::Arguments qw(REQUIRED as_list code_of integer_of options);
use AI::MXNet::Callback;
use AI::MXNet::Error qw(fail shown);
use AI::MXNet::DataBatch;
use AI::MXNet::NDArray;

sub _metric ($given) {
    require AI::MXNet::Metric;
    return AI::MXNet::Metric->create($given);
}

# One function for none, one or a list.
sub _callbacks ($role, $given) {
    my @callbacks = map { code_of($role, $_) } as_list($given);
    return sub (@args) { $_->(@args) for @callbacks };
}

sub _progress ($epoch, $nbatch, $metric) {
    return AI::MXNet::Callback::BatchEndParam->new(
        epoch => $epoch, nbatch => $nbatch, eval_metric => $metric);
}

sub _is_iterator ($value) { return blessed $value && $value->can('next') && $value->can('reset') }

sub _require_iterator ($role, $value) {
    return _is_iterator($value) || fail("$role is ${\ shown($value)}; expected an iterator");
}

# Calls `$visit` with each batch and its number, once it has been run. Returns their count.
sub _infer ($self, $given, $visit) {
    my ($batches, $limit) = @$given{qw(eval_data num_batch)};
    _require_iterator('eval_data', $batches);
    integer_of('num_batch', $limit, 0) if defined $limit;
    $batches->reset                    if $given->{reset};
    my $count = 0;
    while (!defined $limit || $count < $limit) {
        my $batch = $batches->next or last;
        $self->forward($batch, is_train => 0);
        $visit->($batch, $count++);
    }
    return $count;
}

sub score ($self, @args) {
    my %given = options(\@args,
        eval_data          => REQUIRED, eval_metric        => 'acc', num_batch => undef,
        batch_end_callback => undef,    score_end_callback => undef, reset     => 1,
        epoch              => 0,
    );
    my ($after_batch, $at_end) =
        map { _callbacks($_, $given{$_}) } qw(batch_end_callback score_end_callback);
    my $metric = _metric($given{eval_metric});
    $metric->reset;
    my $count = $self->_infer(\%given, sub ($batch, $nbatch) {
        $self->update_metric($metric, $batch->label);
        $after_batch->(_progress($given{epoch}, $nbatch, $metric));
    });
    $at_end->(_progress($given{epoch}, $count, $metric));
    return $metric->get_name_value;
}

sub predict ($self, @args) {
    my %given = options(\@args,
        eval_data => REQUIRED, num_batch => undef, merge_batches => 1, reset => 1,
        always_output_list => 0,
    );
    my @batches;
    my $keep = sub ($batch, @) {
        my $last = -1 - ($batch->pad // 0);
        push @batches, [map { $_->slice([0, $last])->copy } $self->get_outputs->@*];
    };
    if (_is_iterator($given{eval_data})) {
        $self->_infer(\%given, $keep);
    }
    else {
        my $batch = AI::MXNet::DataBatch->new([AI::MXNet::NDArray->array($given{eval_data})]);
        $self->forward($batch, is_train => 0);
        $keep->($batch);
    }
    return \@batches                         if !$given{merge_batches};
    fail('eval_data has no batches to join') if !@batches;
    my @outputs;
    for my $place (keys $batches[0]->@*) {
        push @outputs, AI::MXNet::NDArray->concat([map { $_->[$place] } @batches], dim => 0);
    }
    return @outputs == 1 && !$given{always_output_list} ? $outputs[0] : \@outputs;
}

sub fit ($self, @args) {
    my %given = options(\@args,
        train_data         => REQUIRED, eval_data               => undef,
        eval_metric        => 'acc',    epoch_end_callback      => undef,
        batch_end_callback => undef,    kvstore                 => 'local',
        optimizer          => 'sgd',    optimizer_params        => undef,
        eval_end_callback  => undef,    eval_batch_end_callback => undef,
        initializer        => undef,    arg_params              => undef,
        aux_params         => undef,    allow_missing           => 0,
        force_rebind       => 0,        force_init              => 0,
        begin_epoch        => 0,        num_epoch               => REQUIRED,
        validation_metric  => undef,
    );
    my ($batches, $validation) = @given{qw(train_data eval_data)};
    _require_iterator('train_data', $batches);
    _require_iterator('eval_data',  $validation) if defined $validation;
    my ($first, $end) = map { integer_of($_, $given{$_}, 0) } qw(begin_epoch num_epoch);
    my %after = map { $_ => _callbacks("${_}_end_callback", $given{"${_}_end_callback"}) }
        qw(batch epoch eval eval_batch);
    my ($metric, $validation_metric) =
        map { _metric($_ // $given{eval_metric}) } @given{qw(eval_metric validation_metric)};
    $self->_prepare_to_fit(\%given);

    for my $epoch ($first .. $end - 1) {
        my $start = clock_gettime(CLOCK_MONOTONIC);
        $self->_log_values($epoch, 'Train',
            $self->_train($epoch, $batches, $metric, $after{batch}));
        $self->logger->info('Epoch[%d] Time cost=%.3f', $epoch,
            clock_gettime(CLOCK_MONOTONIC) - $start);

        # The devices have drifted apart in their auxiliary states, and go on from the mean.
        my @params = $self->get_params;
        $self->set_params(@params);
        $after{epoch}->($epoch, $self->symbol, @params);
        if (defined $validation) {
            my $values = $self->score($validation, $validation_metric, epoch => $epoch,
                batch_end_callback => $after{eval_batch}, score_end_callback => $after{eval});
            $self->_log_values($epoch, 'Validation', $values);
        }
        $batches->reset;
    }
    return;
}

sub _prepare_to_fit ($self, $given) {
    my $batches = $given->{train_data};
    $self->bind($batches->provide_data, $batches->provide_label, force_rebind => 1)
        if $given->{force_rebind} || !$self->binded || !$self->for_training;

    # A module that was loaded or trained goes on from there, and warns only of what it passes over.
    my %init = map { defined $given->{$_} ? ($_ => $given->{$_}) : () }
        qw(initializer arg_params aux_params);
    $self->init_params(%init, $given->%{qw(allow_missing force_init)}, allow_extra => 1)
        if %init || $given->{force_init} || !$self->params_initialized;
    $self->init_optimizer($given->%{qw(kvstore optimizer optimizer_params)});
    return;
}

# One epoch. Returns the metric over all of it, although a callback may restart the local one.
sub _train ($self, $epoch, $batches, $metric, $after_batch) {
    $metric->reset;
    my $count = 0;
    while (my $batch = $batches->next) {
        $self->forward_backward($batch);
        $self->update;
        $self->update_metric($metric, $batch->label);
        $after_batch->(_progress($epoch, $count++, $metric));
    }
    fail("train_data has no batches in epoch $epoch; is it used up?") if !$count;
    return $metric->get_global_name_value;
}

sub _log_values ($self, $epoch, $kind, $values) {
    $self->logger->info('Epoch[%d] %s-%s=%f', $epoch, $kind, $_, $values->{$_})
        for sort keys %$values;
    return;
}

1;
