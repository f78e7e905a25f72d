package AI::MXNet::NDArray::Sparse;

use v5.36;

use List::Util ();

use AI::MXNet::Arguments qw(REQUIRED arguments integer_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::NDArray   ();
use AI::MXNet::Types     qw(same_shape shape_of shape_text);

use parent -norequire, 'AI::MXNet::NDArray::Operators::Sparse';

use constant ND => 'AI::MXNet::NDArray';

my @SIGNATURE = (arg1 => REQUIRED, shape => undef, ctx => undef, dtype => '');

sub zeros ($, @args) {
    my ($stype, @rest) =
        arguments(\@args, stype => REQUIRED, shape => REQUIRED, ctx => undef, dtype => 'float32');
    return ND->zeros(@rest, $stype);
}

sub csr_matrix ($, @args) {
    my ($source, $shape, $ctx, $dtype) = arguments(\@args, @SIGNATURE);
    return _converted('csr', $source, $shape, $ctx, $dtype) if ref $source ne 'ARRAY';
    fail('csr_matrix takes [data, indices, indptr], an array or a PDL ndarray') if @$source != 3;
    my ($indices, $indptr) = map { _indices($_, $ctx) } @$source[1, 2];
    $shape //= [$indptr->len - 1, _extent($indices)];
    return _assembled('csr', $shape, ND->array($source->[0], $ctx, $dtype), $indices, $indptr);
}

sub row_sparse_array ($, @args) {
    my ($source, $shape, $ctx, $dtype) = arguments(\@args, @SIGNATURE);
    return _converted('row_sparse', $source, $shape, $ctx, $dtype) if ref $source ne 'ARRAY';
    fail('row_sparse_array takes [data, indices], an array or a PDL ndarray') if @$source != 2;
    my ($data, $indices) = (ND->array($source->[0], $ctx, $dtype), _indices($source->[1], $ctx));
    my (undef, @row) = $data->shape->@*;
    $shape //= [_extent($indices), @row];

    # An empty list cannot say how wide its rows are.
    return ND->zeros($shape, $ctx, $data->dtype, 'row_sparse') if !$data->size && !$indices->size;
    return _assembled('row_sparse', $shape, $data, $indices);
}

sub _converted ($stype, $source, $shape, $ctx, $dtype) {
    my $array = ND->array($source, $ctx, $dtype);
    fail("shape is ${\ shown($shape)}, but the array has the shape " . shape_text($array->shape))
        if defined $shape && !same_shape(shape_of($shape), $array->shape);
    return $array->tostype($stype);
}

sub _indices ($source, $ctx) {
    my $is_integer = $source isa AI::MXNet::NDArray && $source->dtype =~ /int/;
    if (!$is_integer) {
        integer_of('an index', $_) for ND->array($source, dtype => 'float64')->_flat_values;
    }
    return ND->array($source, $ctx, 'int64');
}

sub _extent ($indices) {
    fail('cannot infer the shape without any indices; pass shape') if !$indices->size;
    return 1 + List::Util::max($indices->_flat_values);
}

sub _assembled ($stype, $shape, @parts) {
    my $array = ND->_assemble_sparse(@parts, shape => shape_of($shape), stype => $stype);
    $array->check_format;
    return $array;
}

package AI::MXNet::NDArray::BaseSparse {
    use AI::MXNet::Native         qw(native native_result);
    use AI::MXNet::NDArray::Calls qw(wrap_array);

    use parent -norequire, 'AI::MXNet::NDArray';

    sub data ($self) {
        return wrap_array(native_result(MXNDArrayGetDataNDArray => $self->{handle}));
    }

    sub _aux_data ($self, $index) {
        return wrap_array(native_result(MXNDArrayGetAuxNDArray => $self->{handle}, $index));
    }

    sub check_format ($self) { return native(MXNDArraySyncCheckFormat => $self->{handle}, 1) }
}

package AI::MXNet::NDArray::CSR {
    use parent -norequire, 'AI::MXNet::NDArray::BaseSparse';

    sub stype ($)       { return 'csr' }
    sub indptr ($self)  { return $self->_aux_data(0) }
    sub indices ($self) { return $self->_aux_data(1) }
}

package AI::MXNet::NDArray::RowSparse {
    use parent -norequire, 'AI::MXNet::NDArray::BaseSparse';

    sub stype ($)             { return 'row_sparse' }
    sub indices ($self)       { return $self->_aux_data(0) }
    sub retain ($self, @args) { return $self->_sparse_retain(@args) }
}

1;

__END__

=head1 NAME

AI::MXNet::NDArray::Sparse - arrays that store only some of their elements

=head1 SYNOPSIS

    my $x = mx->nd->sparse->csr_matrix([[1, 2, 3], [0, 2, 1], [0, 2, 3]], shape => [2, 3]);
    print mx->nd->sparse->dot($x, mx->nd->ones([3, 1]))->aspdl;

=head1 DESCRIPTION

C<< mx->nd->sparse >> is this class. It also has the operators with a sparse form.

A sparse array is an L<AI::MXNet::NDArray>, of the class C<AI::MXNet::NDArray::CSR> or
C<AI::MXNet::NDArray::RowSparse>. Its C<aspdl> and C<asarray> give the zeros too. It can only be
set whole, and rows of a csr array keep both axes.

=head1 CLASS METHODS

Each also takes C<ctx> and C<dtype>.

=head2 csr_matrix

    mx->nd->sparse->csr_matrix([$data, $indices, $indptr], shape => [$rows, $columns])

Row C<i> has the values from C<< $indptr->[i] >> up to C<< $indptr->[i + 1] >>, in columns that
must rise. Without C<shape>, it is the smallest that holds the indices. In place of the parts, it
takes an array or a PDL ndarray to convert.

=head2 row_sparse_array

    mx->nd->sparse->row_sparse_array([$rows, $indices], shape => [$count, $width])

The same for an array that stores some rows whole.

=head2 zeros

    mx->nd->sparse->zeros('csr', [2, 3])

=head1 METHODS OF SPARSE ARRAYS

=head2 data, indices, indptr

Copies of the parts. Only a csr array has C<indptr>.

=head2 retain

A row_sparse array with just the rows that an array of indices names.

=head2 check_format

Dies unless the indices are well formed.

=cut
