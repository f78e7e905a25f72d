package AI::MXNet::NDArray;

use v5.36;

# Nothing is imported that has an operator's name, such as sum or max: it would hide that method.
use List::Util   qw(product);
use Scalar::Util qw(refaddr);

use AI::MXNet::Arguments qw(REQUIRED arguments plain_scalar);
use AI::MXNet::AutoGrad;
use AI::MXNet::Context;
use AI::MXNet::Error          qw(fail shown);
use AI::MXNet::Native         qw(list_at native native_result);
use AI::MXNet::NDArray::Calls qw(invoke wrap_array);
use AI::MXNet::Parameters     qw(value_text);
use AI::MXNet::Types          qw(dtype_name same_shape shape_text);

use parent qw(
    AI::MXNet::NDArray::Creation AI::MXNet::NDArray::Indexing AI::MXNet::NDArray::Values
    AI::MXNet::Arithmetic AI::MXNet::Native::Handle
);
use parent -norequire, 'AI::MXNet::NDArray::Operators';

use overload AI::MXNet::Arithmetic::overloads(in_place => 1),
    neg   => sub ($self, @) { $self->negative },
    '.='  => sub ($self, $value, @) { $self->set($value) },
    '='   => sub ($self, @) { $self },    # So that += changes the array that others see too.
    '""'  => sub ($self, @) { $self->_summary },
    '0+'  => sub ($self, @) { $self->asscalar },
    bool  => sub ($self, @) { $self->_truth },
    '@{}' => sub ($self, @) { [map { $self->at($_) } 0 .. $self->len - 1] },
    fallback => 1;

require AI::MXNet::NDArray::Sparse;
require AI::MXNet::Random::Draws;

sub _freer ($) { return 'MXNDArrayFree' }

sub contrib ($) { return 'AI::MXNet::NDArray::Operators::Contrib' }
sub image ($)   { return 'AI::MXNet::NDArray::Operators::Image' }
sub linalg ($)  { return 'AI::MXNet::NDArray::Operators::Linalg' }
sub random ($)  { return 'AI::MXNet::NDArray::Random' }
sub sparse ($)  { return 'AI::MXNet::NDArray::Sparse' }

sub help ($, $operator) { return AI::MXNet::Operator->get($operator)->help }

sub shape ($self) {
    native(MXNDArrayGetShapeEx64 => $self->{handle}, \my ($rank, $sizes));
    return [$rank > 0 ? list_at($sizes, 'q', $rank) : ()];
}

sub size ($self)  { return product $self->shape->@* }
sub ndim ($self)  { return scalar $self->shape->@* }
sub len ($self)   { return $self->shape->[0] // fail('an array with no axes has no length') }
sub dtype ($self) { return dtype_name(native_result(MXNDArrayGetDType => $self->{handle})) }
sub stype ($)     { return 'default' }

sub context ($self) {
    native(MXNDArrayGetContext => $self->{handle}, \my ($type, $id));
    return AI::MXNet::Context->_from_codes($type, $id);
}

sub _summary ($self) {
    return sprintf '<%s %s @%s>', ref $self, join('x', $self->shape->@*), $self->context;
}

sub _truth ($self) {
    return $self->size && $self->asscalar != 0 if $self->size <= 1;
    return fail('an array of shape ' . shape_text($self->shape) . ' is neither true nor false; '
        . 'reduce it, or test it with defined');
}

sub wait_to_read ($self) { return native(MXNDArrayWaitToRead => $self->{handle}) }
sub waitall ($)          { return native('MXNDArrayWaitAll') }

sub copy ($self) { return invoke('_copyto', [$self]) }

sub copyto ($self, $target) {
    $target = __PACKAGE__->empty($self->shape, $target, $self->dtype, $self->stype)
        if $target isa AI::MXNet::Context;
    fail("cannot copy to ${\ shown($target)}; expected an array or a context")
        if !($target isa AI::MXNet::NDArray);
    return refaddr $target == refaddr $self ? $self : invoke('_copyto', [$self], {}, $target);
}

sub as_in_context ($self, $ctx) {
    $ctx = AI::MXNet::Context->_of($ctx);
    return $self->context == $ctx ? $self : $self->copyto($ctx);
}

sub astype ($self, @args) {
    my ($dtype, $copy) = arguments(\@args, dtype => REQUIRED, copy => 1);
    return $self               if !$copy && $dtype eq $self->dtype;
    return $self->cast($dtype) if $self->stype eq 'default';
    return $self->copyto(__PACKAGE__->empty($self->shape, $self->context, $dtype, $self->stype));
}

sub tostype ($self, $stype) { return $self->cast_storage(stype => $stype) }
sub T ($self)               { return $self->ndim > 1 ? $self->transpose : $self }

sub _combine ($self, $operators, $other, $is_swapped, $out = undef) {
    $other = plain_scalar($other);
    if (!ref $other) {
        my $scalar = value_text($operators->{name}, $other);
        return invoke($operators->{ $is_swapped ? 'left' : 'right' }, [$self],
            { scalar => $scalar }, $out);
    }
    $other = $self->_operand($other);

    # The operators that do not broadcast keep more results sparse.
    my $keeps_sparse = $self->stype ne 'default' && same_shape($self->shape, $other->shape);
    return invoke($operators->{ $keeps_sparse ? 'symbols' : 'arrays' },
        [$is_swapped ? ($other, $self) : ($self, $other)], {}, $out);
}

sub attach_grad ($self, @args) {
    my ($grad_req, $stype) = arguments(\@args, grad_req => 'write', stype => $self->stype);
    my $buffer = __PACKAGE__->zeros($self->shape, $self->context, $self->dtype, $stype);
    return AI::MXNet::AutoGrad->mark_variables($self, $buffer, $grad_req);
}

sub grad ($self)   { return wrap_array(native_result(MXNDArrayGetGrad => $self->{handle})) }
sub detach ($self) { return wrap_array(native_result(MXNDArrayDetach => $self->{handle})) }

sub backward ($self, @args) {
    my ($out_grad, @flags) =
        arguments(\@args, out_grad => undef, retain_graph => 0, train_mode => 1);
    return AI::MXNet::AutoGrad->backward($self, $out_grad, @flags);
}

# Whether a backward pass has reached this variable since the flag was last cleared.
sub _fresh_grad ($self, @flag) {
    native(MXNDArraySetGradState => $self->{handle}, $flag[0] ? 1 : 0) if @flag;
    return native_result(MXNDArrayGetGradState => $self->{handle});
}

1;

__END__

=head1 NAME

AI::MXNet::NDArray - arrays, and the operators that run on them at once

=head1 SYNOPSIS

    use AI::MXNet qw(mx);

    my $x = mx->nd->array([[1, 2, 3], [4, 5, 6]]);
    my $y = mx->nd->dot($x, $x, transpose_b => 1) / 2;
    $y->slice('X', 0) .= 0;
    print $y->sum(axis => 1)->aspdl;

=head1 DESCRIPTION

C<< mx->nd >> is this class. An operator returns at once, and reading values waits for them.

The dtypes are C<float32>, C<float64>, C<float16>, C<bfloat16>, C<uint8>, C<int8>, C<int32>,
C<int64> and C<bool>.

=head1 OPERATORS

Every operator of the library is a class method, and a method of its first input:

    mx->nd->clip($x, 0, 1);
    $x->clip(a_min => 0, a_max => 1);
    mx->nd->concat($x, $y, { dim => 0, out => $z });

The order by position is the inputs and then the parameters. The result is an array, or a reference
to several. With C<out>, it is written there.

=head2 contrib, image, linalg, random, sparse

Name spaces of further operators, as in C<< mx->nd->linalg->gemm2 >>. See also
L<AI::MXNet::Random> and L<AI::MXNet::NDArray::Sparse>.

=head2 help

    print mx->nd->help('Convolution');

What an operator does, and its inputs and parameters.

=head2 Perl's operators

C<+ - * / % **> and C<< == != < <= > >= >> work on each element, with broadcasting. The other side
may be an array, a number, nested arrays or, on the right, a PDL ndarray. So do unary minus, C<abs>,
C<int>, C<sqrt>, C<exp>, C<log>, C<sin> and C<cos>.

C<=> copies only the reference. C<.=> is L</set>. That, C<+=> and the like change the array itself.

An array of one element acts as a number and as a truth value. Any larger one refuses to, so test
for an array with C<defined>. As a string it gives its shape and context, and C<@$x> has its rows.

=head2 add, subtract, multiply, divide, modulo, power, maximum, minimum, hypot

=head2 equal, not_equal, greater, greater_equal, lesser, lesser_equal

=head2 logical_and, logical_or, logical_xor

    mx->nd->maximum($x, 0)

Functions of two operands, of which one may be a number.

=head1 MAKING ARRAYS

Each takes C<ctx>, which defaults to the current context, and C<dtype>, which defaults to
C<float32>.

=head2 array

    mx->nd->array($values, ctx => mx->cpu, dtype => 'int32')

A copy of nested arrays, a PDL ndarray, a number or an array. Only the last keeps its dtype by
default. A value that an integer dtype cannot hold is an error.

=head2 zeros, ones, full, empty

    mx->nd->zeros([2, 3]);
    mx->nd->full([2, 3], 7);

The values of C<empty> are not set. That and C<zeros> also take C<stype>.

=head2 arange, linspace, eye

    mx->nd->arange($stop);
    mx->nd->arange($start, $stop, step => 1, repeat => 1);
    mx->nd->linspace($start, $stop, $num, endpoint => 1);
    mx->nd->eye($rows, $columns, k => 0);

=head2 concatenate

    mx->nd->concatenate(\@arrays, axis => 0);

Joins arrays, in their own context and dtype.

=head2 save, load, load_frombuffer

    mx->nd->save($path, { weight => $w });
    my $arrays = mx->nd->load($path);

A F<.params> file holds a hash of arrays, or a list. To write names in an order of your own, save a
list with C<< names => \@names >>. A save is atomic. L<Storable> can copy and store arrays too.

=head1 METHODS

=head2 shape, size, ndim, len, dtype, stype, context

The sizes, their product, their number and the first of them; the element type, the storage type
and the device.

=head2 aspdl, asarray, asscalar

A copy of the values: as a PDL ndarray, as nested arrays, or as the only number. PDL lists its
dimensions in the opposite order, so the shape C<[2, 3]> has the dims C<(3, 2)>, and both print
alike. The 16-bit floats become C<float>, and C<bool> becomes C<byte>.

=head2 at, slice

    $x->at(1);                  # Row 1.
    $x->at(1, -1);              # Its last element, with the shape [1].
    $x->slice([0, 1], 'X');     # Rows 0 and 1, and every column.
    $x->slice('X', [-1, 0, -1]) .= $y;

An index is an integer, which drops its axis; C<[first, last]> or C<[first, last, step]>, which
B<includes> the last, as Perl's ranges do; or C<'X'> for the whole axis.

The part is a view if its elements lie one after another and nothing is being recorded. Otherwise
it is a copy, which does not see later changes to the array. Writing to either writes to the array.

With C<begin> and C<end>, or as a class method, C<slice> is the operator of that name.

=head2 set

Overwrites the values with a number, or with anything that C<array> takes and that broadcasts to
the shape.

=head2 reshape, T

    $x->reshape([3, -1]);

A view in another shape, which may use the special sizes of the operator C<reshape>; and the
transpose.

=head2 copy, copyto, as_in_context, astype, tostype

A copy: in the same context; into an array or a context; in a context, unless it is there already;
in a dtype, unless it has that one and C<< copy => 0 >>; and in a storage type.

=head2 attach_grad, grad, backward, detach

    $x->attach_grad(grad_req => 'write', stype => 'default');
    $y->backward(out_grad => undef, retain_graph => 0, train_mode => 1);

C<attach_grad> makes this a variable, whose gradient C<backward> puts in C<grad>. C<detach> gives
the same memory as a constant. See L<AI::MXNet::AutoGrad>.

=head2 wait_to_read, waitall

Wait for this array, or as a class method for all, and die if the work failed.

=head2 handle

The C API's handle, which the object still owns.

=cut
