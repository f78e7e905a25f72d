package AI::MXNet::NDArray::Values;

# Values on their way between arrays and Perl: bytes, nested arrays and PDL's ndarrays.

use v5.36;

use FFI::Platypus::Buffer qw(scalar_to_pointer);
use List::Util            qw(product);
use POSIX                 qw(FLT_MAX);
use Scalar::Util          qw(looks_like_number);

use AI::MXNet::Arguments      qw(plain_scalar);
use AI::MXNet::Error          qw(fail shown);
use AI::MXNet::Native         qw(native);
use AI::MXNet::NDArray::Calls qw(invoke);
use AI::MXNet::Types          qw(dtype_code shape_text);

use constant ROUNDS_TO_INFINITY => 2**128 - 2**103;

# For each dtype that Perl has: its letter in `pack`, its type in PDL, and an integer's range.
# The 16-bit floats travel as wider ones.
my %FORM = (
    float32 => { letter => 'f', pdl => 'float' },
    float64 => { letter => 'd', pdl => 'double' },
    bool    => { letter => 'C', pdl => 'byte' },
    uint8   => { letter => 'C', pdl => 'byte',     range => [0,            255] },
    int8    => { letter => 'c', pdl => 'sbyte',    range => [-128,         127] },
    int32   => { letter => 'l', pdl => 'long',     range => [-2**31,       2**31 - 1] },
    int64   => { letter => 'q', pdl => 'longlong', range => [-(~0 >> 1) - 1, ~0 >> 1] },
);

# An array with the same values, in a form that Perl can read.
sub _readable ($self) {
    my $array = $self->stype eq 'default' ? $self : $self->detach->tostype('default');
    $array = $array->detach->astype('float32') if !$FORM{ $array->dtype };

    # An array that did not fit in memory dies here. Perl would exit on allocating its copy.
    $array->wait_to_read;
    return $array;
}

# Puts the bytes of the values in the scalar that `$buffer` refers to.
sub _read_into ($self, $buffer) {
    my $size = $self->size;
    $$buffer = pack $FORM{ $self->dtype }{letter}, 0;
    $$buffer x= $size;
    vec($$buffer, 0, 8) = 0 if $size;    # Perl may share a buffer until it is written to.
    native(MXNDArraySyncCopyToCPU => $self->{handle}, scalar_to_pointer($$buffer), $size);
    return;
}

sub _flat_values ($self) {
    my $array = $self->_readable;
    $array->_read_into(\my $bytes);
    return unpack "$FORM{ $array->dtype }{letter}*", $bytes;
}

sub asscalar ($self) {
    fail('an array of shape ' . shape_text($self->shape) . ' is not a scalar') if $self->size != 1;
    return ($self->_flat_values)[0];
}

sub asarray ($self) {
    my @shape = $self->shape->@*;
    my @items = $self->_flat_values;
    while (@shape > 1) {
        my $length = pop @shape;
        @items = map { [splice @items, 0, $length] } 1 .. product @shape;
    }
    return \@items;
}

sub aspdl ($self) {
    require PDL::Lite;
    my $array = $self->_readable;
    my $type  = PDL::Type->new($FORM{ $array->dtype }{pdl});
    my $pdl   = PDL->new_from_specification($type, reverse $array->shape->@*);
    return $pdl if !$array->size;
    $array->_read_into($pdl->get_dataref);
    $pdl->upd_data;
    return $pdl;
}

sub _from_bytes ($class, $bytes, $shape, $ctx, $dtype) {
    my $array = $class->empty($shape, $ctx, $dtype);
    native(MXNDArraySyncCopyFromCPU => $array->{handle}, scalar_to_pointer($$bytes), $array->size)
        if $array->size;
    return $array;
}

# A new array from a number, nested arrays or a PDL ndarray.
sub _from_perl ($class, $source, $ctx, $dtype) {
    dtype_code($dtype);
    return invoke('Cast', [$class->_from_perl($source, $ctx, 'float64')], { dtype => $dtype })
        if !$FORM{$dtype};
    my ($bytes, $shape) = $source isa PDL ? _pdl_bytes($source, $dtype) : _packed($source, $dtype);
    return $class->_from_bytes($bytes, @$shape ? $shape : [1], $ctx, $dtype);
}

sub _pdl_bytes ($pdl, $dtype) {
    fail('the PDL ndarray is null')                              if $pdl->isnull;
    fail('the PDL ndarray is complex; expected real numbers')    if !$pdl->type->real;
    fail('the PDL ndarray has bad values; replace them with setbadtoval')
        if $pdl->badflag && $pdl->nbad;
    my $shape = [reverse $pdl->dims];
    return \'', $shape if !$pdl->nelem;

    # PDL's min and max pass over NaN.
    _check_range($dtype, $pdl->min->sclr, $pdl->max->sclr, ($pdl != $pdl)->any ? 'NaN' : ())
        if $FORM{$dtype}{range};
    my $values = ($dtype eq 'bool' ? $pdl != 0 : $pdl)->convert(PDL::Type->new($FORM{$dtype}{pdl}));
    my $copy   = $values->copy;    # A slice has no bytes of its own.
    return \(my $bytes = $copy->get_dataref->$*), $shape;
}

sub _check_range ($dtype, @values) {
    my ($least, $most) = $FORM{$dtype}{range}->@*;
    for my $value (@values) {
        fail("$value does not fit in $dtype") if !(int $value >= $least && int $value <= $most);
    }
    return;
}

sub _as_nested ($item) {
    return $item->asarray if $item isa AI::MXNet::NDArray;
    return $item isa PDL && $item->ndims ? $item->unpdl : plain_scalar($item);
}

sub _packed ($source, $dtype) {
    my @items = ($source);
    my @shape;
    while (grep { ref } @items) {
        @items = map { _as_nested($_) } @items;
        last if ref $items[0] ne 'ARRAY';
        my $length = $items[0]->@*;
        for my $row (grep { ref ne 'ARRAY' || @$_ != $length } @items) {
            fail("the rows are uneven: axis ${\ scalar @shape} has $length items in the first, "
                . 'but another is ' . shown($row));
        }
        push @shape, $length;
        @items = map { @$_ } @items;
    }
    for my $item (grep { ref || !looks_like_number($_) } @items) {
        $item = plain_scalar($item);
        fail("the values hold ${\ shown($item)}; expected a number")
            if ref $item || !looks_like_number($item);
    }
    _check_range($dtype, @items)           if $FORM{$dtype}{range};
    @items = map { $_ != 0 ? 1 : 0 } @items if $dtype eq 'bool';

    # To `pack`, the largest float as it is printed, 3.4028235e38, is infinite.
    if ($dtype eq 'float32') {
        $_ = FLT_MAX * ($_ <=> 0) for grep { abs() > FLT_MAX && abs() < ROUNDS_TO_INFINITY } @items;
    }
    return \pack("$FORM{$dtype}{letter}*", @items), \@shape;
}

1;
