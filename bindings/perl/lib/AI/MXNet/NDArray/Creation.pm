package AI::MXNet::NDArray::Creation;

# The class methods that make arrays, and their files.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED arguments);
use AI::MXNet::Context;
use AI::MXNet::Error  qw(fail);
use AI::MXNet::Files  qw(bytes_of);
use AI::MXNet::Native qw(bytes_at c_bytes c_names list_at native native_result strings_at);
use AI::MXNet::NDArray::Calls qw(array_handles wrap_array);
use AI::MXNet::Types          qw(dtype_code shape_of stype_code);

my @PLACE = (ctx => undef, dtype => '');    # That of `out`, or else float32.

sub empty ($, @args) {
    my ($shape, $ctx, $dtype, $stype) =
        arguments(\@args, shape => REQUIRED, @PLACE, stype => 'default');
    $shape = shape_of($shape);
    my @spec = ($shape, scalar @$shape, AI::MXNet::Context->_of($ctx)->_codes, 0,
        dtype_code($dtype || 'float32'));
    my $code = stype_code($stype)
        or return wrap_array(native_result(MXNDArrayCreateEx64 => @spec), 0);

    # The indices, and for csr also where each row begins: int64 vectors that start empty.
    my $parts = $stype eq 'csr' ? 2 : 1;
    my @parts = map { [($_) x $parts] } dtype_code('int64'), 1, 0;
    return wrap_array(native_result(MXNDArrayCreateSparseEx64 => $code, @spec, $parts, @parts));
}

sub full ($class, @args) {
    my ($shape, $value, $ctx, $dtype, $out) =
        arguments(\@args, shape => REQUIRED, val => REQUIRED, @PLACE, out => undef);
    array_handles('out', $out //= $class->empty($shape, $ctx, $dtype));
    fail("dtype is $dtype, but out is " . $out->dtype) if $dtype && $dtype ne $out->dtype;
    fail("ctx is $ctx, but out is on " . $out->context) if defined $ctx && $ctx ne $out->context;
    return AI::MXNet::NDArray->_constant(shape_of($shape), $out->dtype, $value, out => $out);
}

sub zeros ($class, @args) {
    my ($shape, $ctx, $dtype, $stype, $out) = arguments(\@args,
        shape => REQUIRED, @PLACE, stype => 'default', out => undef, name => '');
    return $class->empty($shape, $ctx, $dtype, $stype) if $stype ne 'default' && !defined $out;
    fail("stype is $stype, but out is " . $out->stype)
        if $stype ne 'default' && $out isa AI::MXNet::NDArray && $stype ne $out->stype;
    return $class->full($shape, 0, $ctx, $dtype, $out);
}

sub ones ($class, @args) {
    my ($shape, $ctx, $dtype, $out) =
        arguments(\@args, shape => REQUIRED, @PLACE, out => undef, name => '');
    return $class->full($shape, 1, $ctx, $dtype, $out);
}

sub array ($class, @args) {
    my ($source, $ctx, $dtype) =
        arguments(\@args, source_array => REQUIRED, ctx => undef, dtype => '');
    return $class->_from_perl($source, $ctx, $dtype || 'float32')
        if !($source isa AI::MXNet::NDArray);
    $dtype ||= $source->dtype;
    return $source->copyto($class->empty($source->shape, $ctx, $dtype, $source->stype));
}

sub concatenate ($, @args) {
    my ($arrays, $axis) = arguments(\@args, arrays => REQUIRED, axis => 0);
    return AI::MXNet::NDArray->concat($arrays, dim => $axis);
}

sub save ($, $path, $arrays, @args) {
    my ($names) = arguments(\@args, names => undef);
    my @arrays  = ref $arrays eq 'ARRAY' ? @$arrays : $arrays;
    fail('names needs a list of arrays, and a name for each')
        if defined $names && (ref $arrays eq 'HASH' || ref $names ne 'ARRAY' || @$names != @arrays);
    if (ref $arrays eq 'HASH') {
        $names  = [sort keys %$arrays];
        @arrays = @$arrays{@$names};
    }
    native(MXNDArraySave => c_bytes('the file name', $path), scalar @arrays,
        array_handles('an array to save', @arrays), $names && c_names(@$names));
    return;
}

sub _loaded ($function, @source) {
    native($function, @source, \my ($count, $handles, $name_count, $names));
    my @arrays = map { wrap_array($_) } list_at($handles, 'Q', $count);
    return \@arrays if !$name_count;
    return { map { $_ => shift @arrays } strings_at($names, $name_count) };
}

sub load ($, $path) { return _loaded(MXNDArrayLoad => c_bytes('the file name', $path)) }

sub load_frombuffer ($, $buffer) {
    $buffer = bytes_of('the buffer', $buffer);
    return _loaded(MXNDArrayLoadFromBuffer => $buffer, length $buffer);
}

sub STORABLE_freeze ($self, $) {
    native(MXNDArraySaveRawBytes => $self->{handle}, \my ($size, $address));
    return bytes_at($address, $size);
}

sub STORABLE_thaw ($self, $, $bytes) {
    $self->{handle} = native_result(MXNDArrayLoadFromRawBytes => $bytes, length $bytes);
    return;
}

1;
