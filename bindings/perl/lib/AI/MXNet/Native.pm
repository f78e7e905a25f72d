package AI::MXNet::Native;

# Calls into libmxnet.so, and reads what it gives back.

use v5.36;

use Exporter qw(import);
use FFI::Platypus 2.00;
use FFI::Platypus::DL;

use AI::MXNet::Error qw(fail shown);
use AI::MXNet::Native::Signatures;

our @EXPORT_OK = qw(
    native native_result native_handles native_strings
    bytes_at list_at strings_at c_bytes c_string c_names keys_and_values
    callback run_callback with_callbacks
);

my $ffi = FFI::Platypus->new(api => 2, lib => _open_library());
$ffi->attach(MXGetLastError => [] => 'string');

my %attached;

# The library is never closed: its threads outlive the interpreter's objects.
sub _open_library () {
    my $path = $ENV{MXNET_LIBRARY_PATH} || 'libmxnet.so';
    dlopen($path, RTLD_PLATYPUS_DEFAULT)
        or fail('cannot load the library: ' . dlerror() . '; set MXNET_LIBRARY_PATH to its file');
    return $path;
}

sub _attach ($name) {
    local ($@, $!);    # This may run in a destructor.
    my $types = $AI::MXNet::Native::Signatures::OF{$name};
    $ffi->attach([$name => "AI::MXNet::Native::Attached::$name"], $types, 'int');
    return AI::MXNet::Native::Attached->can($name);
}

# Calls a function by name, and dies with its message if it fails. Without a signature, so that
# large buffers are not copied.
sub native {
    my $name = shift;
    &{ $attached{$name} //= _attach($name) } == 0 or fail(MXGetLastError());
    return;
}

# For a function whose last argument is its result.
sub native_result ($name, @args) {
    native($name, @args, \my $result);
    return $result;
}

# For functions whose last arguments are the length and the address of a list.
sub native_handles ($name, @args) {
    native($name, @args, \my $count, \my $list);
    return list_at($list, 'Q', $count);
}

sub native_strings ($name, @args) {
    native($name, @args, \my $count, \my $list);
    return strings_at($list, $count);
}

sub bytes_at ($address, $size) {
    return $size ? unpack("P$size", pack 'Q', $address) : '';
}

# `$format` is a letter of `pack`.
sub list_at ($address, $format, $count) {
    return unpack "$format*", bytes_at($address, $count * length pack $format, 0);
}

sub strings_at ($address, $count) {
    my @strings = unpack 'p*', bytes_at($address, 8 * $count);
    utf8::decode($_) for @strings;
    return @strings;
}

# A string that C will read whole, in the bytes that `open` would take it for. An object, such as a
# path, may stand for it.
sub c_bytes ($role, $value) {
    my $is_text = defined $value && (!ref $value || overload::Method($value, '""'));
    fail("$role is ${\ shown($value)}; expected a string") if !$is_text;
    fail("$role holds a null character")                   if index($value, "\0") >= 0;
    return "$value";
}

# A name or other text, which C gets in UTF-8 whichever way Perl happens to store it.
sub c_string ($role, $value) {
    utf8::upgrade(my $text = c_bytes($role, $value));
    return $text;
}

sub c_names (@names) { return [map { c_string('a name', $_) } @names] }

# A hash of strings, as the three arguments that C takes for one. A value may be a path.
sub keys_and_values ($hash) {
    my @keys = sort keys %$hash;
    return scalar @keys, c_names(@keys), [map { c_bytes($_, $hash->{$_}) } @keys];
}

# The address of a C function that runs a named subroutine. It lasts for good, but belongs to the
# interpreter that made it, so a new thread makes its own.
my %callbacks;
sub CLONE ($) { return %callbacks = () }

sub callback ($type, $subroutine) {
    return $callbacks{$type}{$subroutine} //= do {
        my $closure = $ffi->closure($subroutine);
        $closure->sticky;
        $ffi->cast($type => 'opaque', $closure);
    };
}

# An exception must not unwind through C. So a call that may call back goes through
# `with_callbacks`, and its callbacks through `run_callback`, which keeps the first exception.
our ($LISTENER, @EXCEPTION);

sub with_callbacks ($listener, $name, @args) {
    local $LISTENER  = $listener;
    local @EXCEPTION = ();
    native($name, @args);
    die $EXCEPTION[0] if @EXCEPTION;
    return;
}

sub run_callback (@args) {
    return if @EXCEPTION;
    local $@;
    eval { $LISTENER->(@args); 1 } or @EXCEPTION = ($@);
    return;
}

1;
