package AI::MXNet::MXDataIter;

# One of the library's own iterators.

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(named_arguments);
use AI::MXNet::Error     qw(caution fail);
use AI::MXNet::DataBatch;
use AI::MXNet::DataDesc;
use AI::MXNet::Native         qw(keys_and_values list_at native native_handles native_result);
use AI::MXNet::NDArray::Calls qw(wrap_array);
use AI::MXNet::Parameters     qw(describe parameter_texts);

use parent qw(AI::MXNet::DataIter AI::MXNet::Native::Handle);

sub _freer ($) { return 'MXDataIterFree' }

# Pairs of a name and a description.
sub kinds ($) {
    return map { $_->{name} => $_ }
        map { +{ describe(MXDataIterGetIterInfo => $_)->%*, creator => $_ } }
        native_handles('MXListDataIters');
}

sub new ($class, $kind, @args) {
    my $params = named_arguments($kind->{name}, @args);
    my %names  = (
        data  => delete $params->{data_name}  // 'data',
        label => delete $params->{label_name} // 'softmax_label',
    );

    # MXNet takes any name, and programs in use pass some that mean nothing.
    for my $name (sort grep { !$kind->{types}{$_} } keys %$params) {
        delete $params->{$name};
        caution("$kind->{name} has no parameter '$name', so that has no effect; it takes "
            . join ', ', $kind->{names}->@*, qw(data_name label_name));
    }
    my $handle = native_result(
        MXDataIterCreateIter => $kind->{creator}, keys_and_values(parameter_texts($kind, $params)));
    my $self = bless { handle => $handle }, $class;

    # Only a batch tells the shapes. It is kept for the first call of `next`.
    my $first = $self->next // fail("$kind->{name}: the data does not fill one batch");
    for my ($role, $name) (%names) {
        my ($array) = $first->$role->@*;
        $self->{"provide_$role"} = [
            AI::MXNet::DataDesc->new(
                { name => $name, shape => $array->shape, dtype => $array->dtype })
        ];
    }
    @$self{qw(first batch_size)} = ($first, $first->data->[0]->len);
    return $self;
}

sub next ($self) {
    return delete $self->{first} if $self->{first};
    my $handle = $self->{handle};
    return undef if !native_result(MXDataIterNext => $handle);
    native(MXDataIterGetIndex => $handle, \my ($indices, $count));
    return AI::MXNet::DataBatch->new({
        index => [list_at($indices, 'Q', $count)],
        data  => wrap_array(native_result(MXDataIterGetData  => $handle)),
        label => wrap_array(native_result(MXDataIterGetLabel => $handle)),
        pad   => native_result(MXDataIterGetPadNum => $handle),
    });
}

sub reset ($self) {
    return if $self->{first};    # The epoch has not begun.
    return native(MXDataIterBeforeFirst => $self->{handle});
}

1;
