package AI::MXNet::Gluon::Replicas;

# What keeps the trainers of a job's ranks in step. All ranks make the same calls, in one order.

use v5.36;

use List::Util qw(any);

use AI::MXNet::AutoGrad;
use AI::MXNet::KVStore;
use AI::MXNet::NDArray;

use constant ND => 'AI::MXNet::NDArray';

sub new ($class, $type, $params) {
    my $self = bless { store => AI::MXNet::KVStore->create($type), params => $params }, $class;
    $self->share_new_weights;    # Now, so that the first gradients too are of rank 0's weights.
    return $self;
}

# Errors quote it. A parameter may be cast between steps.
sub _key ($self, $index) {
    my $param = $self->{params}[$index];
    return join ' ', $index, $param->name, $param->list_data->[0]->dtype;
}

# Gives rank 0's values to each parameter that has got its own since the last call.
sub share_new_weights ($self) {
    my ($store, $params) = @$self{qw(store params)};
    my @new = grep { $params->[$_]{_data} && !$self->{is_stored}{ $self->_key($_) } } keys @$params
        or return;
    my @keys   = map { $self->_key($_) } @new;
    my @copies = map { $_->list_data } @$params[@new];
    $store->init(\@keys, [map { $_->[0] } @copies]);
    $store->pull(\@keys, out => \@copies, ignore_sparse => 0);
    $self->{is_stored}{$_} = 1 for @keys;
    return;
}

# Waits, and returns the sums of the ranks' numbers.
sub _total ($self, $key, @numbers) {
    my $array = ND->array(\@numbers, dtype => 'float64');
    $self->{store}->init($key, $array) if !$self->{is_stored}{$key}++;
    $self->{store}->pushpull($key, $array);
    return $array->asarray->@*;
}

# Each rank makes its own updates, so all must divide by the same number.
sub mean_batch_size ($self, $own) {
    return ($self->_total('the batch size', $own))[0] / $self->{store}->num_workers;
}

# Where a gradient is stale here but fresh elsewhere, makes it a fresh one of zeros.
sub agree_on_freshness ($self) {
    my @params = $self->{params}->@* or return;
    my @own    = map {
        $_->{_grad} && (any { $_->_fresh_grad } $_->list_data->@*) ? 1 : 0
    } @params;
    my @anywhere = $self->_total('which gradients are fresh', @own);
    for my $param (grep { $_->{_grad} } @params[grep { $anywhere[$_] } keys @params]) {
        my ($copies, $grads) = ($param->list_data, $param->list_grad);
        for my $place (grep { !$copies->[$_]->_fresh_grad } keys @$copies) {
            my $grad = $grads->[$place];
            AI::MXNet::AutoGrad->pause(
                sub { ND->zeros($grad->shape, $grad->context, $grad->dtype, out => $grad) });
            $copies->[$place]->_fresh_grad(1);
        }
    }
    return;
}

# Replaces the gradients of those parameters with their sums over contexts and ranks. The ranks must
# have agreed on which are fresh.
sub sum_gradients ($self, @indices) {
    my $params = $self->{params};
    @indices = grep { $params->[$_]->list_data->[0]->_fresh_grad } @indices or return;
    my @keys  = map { $self->_key($_) } @indices;
    my @grads = map { $_->list_grad } @$params[@indices];
    $self->{store}->push(\@keys, \@grads);
    $self->{store}->pull(\@keys, out => \@grads, ignore_sparse => 0);
    return;
}

1;
