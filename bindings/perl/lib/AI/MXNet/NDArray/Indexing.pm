package AI::MXNet::NDArray::Indexing;

# Views and parts of arrays, and writing to them.
#
# A part that cannot share its array's memory is a copy with an `origin`: the array, and the region
# that it came from. Whatever writes to it then writes to that region too.

use v5.36;

use List::Util   qw(product);
use Scalar::Util qw(looks_like_number);

use AI::MXNet::Arguments      qw(REQUIRED arguments integer_of is_word);
use AI::MXNet::Error          qw(fail shown);
use AI::MXNet::Native         qw(native_result);
use AI::MXNet::NDArray::Calls qw(invoke wrap_array);
use AI::MXNet::Types          qw(same_shape shape_of shape_text);

sub _new_view ($self, $function, @args) {
    my $view = wrap_array(native_result($function, $self->{handle}, @args), 0);
    $view->{origin} = { array => $self } if $self->{origin};
    return $view;
}

sub _viewed_as ($self, $shape, $reverse = 0) {
    return $self->_new_view(MXNDArrayReshape64 => scalar @$shape, [@$shape], $reverse ? 1 : 0);
}

sub reshape ($self, @args) {
    return AI::MXNet::NDArray::Operators->reshape(@args) if !ref $self;
    my @sizes;
    push @sizes, shift @args while looks_like_number($args[0]) && !ref $args[0];
    my ($shape, $reverse) =
        arguments([@sizes ? \@sizes : (), @args], shape => REQUIRED, reverse => 0, name => '');
    my $view = $self->_viewed_as(shape_of($shape), $reverse);
    fail(sprintf 'cannot reshape an array of shape %s to %s', map { shape_text($_->shape) } $self,
        $view) if $view->size != $self->size;
    return $view;
}

sub _position ($index, $axis, $size) {
    my $position = integer_of("the index on axis $axis", $index);
    fail("the index $index is out of range on axis $axis, which has size $size")
        if $position < -$size || $position >= $size;
    return $position < 0 ? $position + $size : $position;
}

# The positions that an index takes along an axis.
sub _range ($index, $axis, $size) {
    return { first => 0, count => $size, step => 1 } if !defined $index || $index eq 'X';
    return { first => _position($index, $axis, $size), count => 1, step => 1, is_dropped => 1 }
        if ref $index ne 'ARRAY';
    fail("the range on axis $axis is ${\ shown($index)}; expected [first, last] and maybe a step")
        if @$index < 2 || @$index > 3;
    my ($first, $last) = map { _position($_, $axis, $size) } @$index[0, 1];
    my $step  = integer_of('the step', $index->[2] // 1) or fail('the step is 0');
    my $steps = ($last - $first) / $step;
    return { first => $first, count => $steps < 0 ? 0 : 1 + int $steps, step => $step };
}

# Where the ranges start, if their elements lie one after another.
sub _offset ($ranges, $shape) {
    my ($offset, $stride, $run) = (0, 1, 1);
    for my $axis (reverse keys @$shape) {
        my $range = $ranges->[$axis];
        return undef if $range->{count} > 1 && ($range->{step} != 1 || $run != $stride);
        $offset += $range->{first} * $stride;
        $run    *= $range->{count};
        $stride *= $shape->[$axis];
    }
    return $offset;
}

# As the operator slice takes them. An end of -1 would mean the last element, and any step at all
# would make a csr array dense.
sub _region ($ranges) {
    my @ends = map { $_->{first} + ($_->{count} - 1) * $_->{step} + ($_->{step} <=> 0) } @$ranges;
    return {
        begin => [map { $_->{first} } @$ranges],
        end   => [map { $_ < 0 ? undef : $_ } @ends],
        step  => [(grep { $_->{step} != 1 } @$ranges) ? map { $_->{step} } @$ranges : ()],
    };
}

sub _part ($self, @indices) {
    my $whole = $self->shape;
    fail('there are too many indices for an array of shape ' . shape_text($whole))
        if @indices > @$whole;
    my @ranges = map { _range($indices[$_], $_, $whole->[$_]) } keys @$whole;
    my @sizes  = map { $_->{count} } @ranges;
    my @shape  = map { $_->{count} } grep { !$_->{is_dropped} } @ranges;
    @shape = (1) if !@shape;
    my $size = product @sizes
        or return AI::MXNet::NDArray->empty(\@shape, $self->context, $self->dtype);

    # The tape would not see a write to a view as one to its array.
    my $is_dense = $self->stype eq 'default';
    my $offset   = _offset(\@ranges, $whole);
    if (defined $offset && $is_dense && !native_result('MXAutogradIsRecording')) {
        return $self->_viewed_as([-1])->_new_view(MXNDArraySlice64 => $offset, $offset + $size)
            ->_viewed_as(\@shape);
    }
    my $region = _region(\@ranges);
    my $part   = AI::MXNet::NDArray::Operators->slice($self, $region);
    $part = $part->_viewed_as(\@shape) if $part->stype eq 'default';
    $part->{origin} = { array => $self, region => $region, sizes => \@sizes };
    return $part;
}

# These two are lvalues, so that `$x->at(0) .= 1` compiles.
sub slice :lvalue ($self, @args) {
    my $has_names = grep { ref eq 'HASH' || is_word($_) && $_ ne 'X' } @args;
    my $part = ref $self && !$has_names ? $self->_part(@args)
                                        : $self->AI::MXNet::NDArray::Operators::slice(@args);
    return $part;
}

sub at :lvalue ($self, @indices) {
    my $part = $self->_part(map { integer_of('an index', $_) } @indices);
    return $part;
}

sub _update_origin ($self) {
    my ($array, $region, $sizes) = $self->{origin}->@{qw(array region sizes)};
    return $array->_update_origin if !$region;
    fail("a ${\ $array->stype} array can only be set whole") if $array->stype ne 'default';
    $array->_slice_assign($self->_viewed_as($sizes), %$region, out => $array);
    return;
}

sub set ($self, $value) {
    my $shape = $self->shape;
    if (!ref $value && $self->stype eq 'default') {
        return AI::MXNet::NDArray->full($shape, val => $value, out => $self);
    }
    $value = $self->_operand($value);
    return invoke('_copyto', [$value->_broadcast($shape)], {}, $self);
}

# An array as it is, or Perl's values as an array like this one.
sub _operand ($self, $value) {
    return $value if $value isa AI::MXNet::NDArray;
    return AI::MXNet::NDArray->_from_perl($value, $self->context, $self->dtype);
}

sub _broadcast ($self, $shape) {
    my @given = $self->shape->@*;
    return $self if same_shape(\@given, $shape);
    shift @given while @given > @$shape && $given[0] == 1;
    unshift @given, 1 while @given < @$shape;
    fail(sprintf 'cannot assign an array of shape %s to one of shape %s',
        shape_text($self->shape), shape_text($shape))
        if @given > @$shape || grep { $given[$_] != 1 && $given[$_] != $shape->[$_] } keys @given;
    return AI::MXNet::NDArray->empty($shape, $self->context, $self->dtype) if !product @$shape;
    my $dense = $self->stype eq 'default' ? $self : $self->tostype('default');
    return $dense->_viewed_as(\@given)->broadcast_to($shape);
}

1;
