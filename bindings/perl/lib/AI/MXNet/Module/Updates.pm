package AI::MXNet::Module::Updates;

# A module's optimizer. The gradients are summed on the first device and applied there, and the
# other devices copy the result. So there is one state for each parameter, however many they are.

use v5.36;

use Scalar::Util qw(blessed refaddr);

use AI::MXNet::Arguments qw(named_arguments options);
use AI::MXNet::Error     qw(caution fail shown);
use AI::MXNet::Files     qw(read_bytes write_bytes);
use AI::MXNet::KVStore;

sub init_optimizer ($self, @args) {
    my %given = options(\@args,
        kvstore => 'local', optimizer => 'sgd', optimizer_params => undef, force_init => 0);
    $self->_require('params');
    return $self->logger->warning('init_optimizer does nothing: there is one, and no force_init')
        if $self->{updater} && !$given{force_init};
    require AI::MXNet::Optimizer;
    my $store   = _checked_store($given{kvstore});
    my $updater = AI::MXNet::Optimizer->get_updater(
        $self->_optimizer(@given{qw(optimizer optimizer_params)}, $store->num_workers));
    $updater->set_states(read_bytes($self->{states_file})) if defined $self->{states_file};
    $self->{store}   = $self->_filled_store($store);
    $self->{updater} = $updater;
    delete $self->{states_file};
    return;
}

sub _optimizer ($self, $optimizer, $params, $workers) {
    my $names = $self->{param_names};
    my %names = map { $_ => $names->[$_] } keys @$names;
    my $scale = 1 / ($self->{group}->batch_size * $workers);
    if (!blessed $optimizer) {
        my %params = (
            rescale_grad => $scale, sym => $self->symbol, param_idx2name => \%names,
            named_arguments('optimizer_params', $params // ())->%*,
        );
        return AI::MXNet::Optimizer->create($optimizer, %params);
    }
    fail('optimizer_params is for an optimizer that is given by name') if defined $params;
    caution(sprintf "the optimizer's rescale_grad is %g; the mean gradient of a batch needs %g",
        $optimizer->rescale_grad, $scale) if abs($optimizer->rescale_grad / $scale - 1) > 1e-6;
    $optimizer->idx2name(\%names) if !$optimizer->idx2name->%*;
    return $optimizer;
}

sub _checked_store ($store) {
    $store = AI::MXNet::KVStore->create(name => $store) if !ref $store;
    fail("kvstore is ${\ shown($store)}; expected a KVStore without an updater, or a name")
        if !($store isa AI::MXNet::KVStore) || $store->{updater};
    fail("a module needs the sums of a synchronous store, not ${\ $store->type}")
        if $store->type =~ /async/;
    return $store;
}

# The store that sums the gradients, if there are several devices or workers.
sub _filled_store ($self, $store) {
    return $store if refaddr $store == (refaddr($self->{store}) // 0);
    return undef  if $self->{contexts}->@* == 1 && $store->num_workers == 1;
    my $names  = $self->{param_names};
    my @copies = map { [$self->{group}->copies(arg => $_)] } @$names;
    $store->init($names, [map { $_->[0] } @copies]);
    $store->pull($names, out => \@copies, ignore_sparse => 0);    # The first worker's values.
    return $store;
}

sub update ($self) {
    $self->_require('optimizer');
    fail('update needs a module that was bound with for_training') if !$self->for_training;
    my ($group, $store, $names) = @$self{qw(group store param_names)};
    my @trained = grep { $group->copies(grad => $names->[$_]) } keys @$names or return;
    my @keys    = @$names[@trained];
    my @grads   = map { [$group->copies(grad => $_)] } @keys;
    my @weights = map { [$group->copies(arg  => $_)] } @keys;
    my @sums    = map { $_->[0] } @grads;
    if ($store) {
        # With grad_req 'add', the first device's gradient must keep just its own part.
        @sums = map { $_->copy } @sums if $self->{accumulates};
        $store->push(\@keys, \@grads);
        $store->pull(\@keys, out => \@sums, ignore_sparse => 0);
    }
    $self->{updater}->call(\@trained, \@sums, [map { $_->[0] } @weights]);
    for my $copies (@weights) {
        $copies->[0]->copyto($_) for @$copies[1 .. $#$copies];
    }
    return;
}

sub save_optimizer_states ($self, $path) {
    $self->_require('optimizer');
    return write_bytes($path, $self->{updater}->get_states);
}

sub load_optimizer_states ($self, $path) {
    $self->_require('optimizer');
    $self->{updater}->set_states(read_bytes($path));
    return;
}

1;
