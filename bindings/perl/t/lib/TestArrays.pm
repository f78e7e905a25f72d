package TestArrays;

# What the tests share.

use v5.36;

use Exporter qw(import);
use Test::More;

our @EXPORT = qw(is_array is_close fails_like warnings_of python has_python run_perl in_child);

sub _plain ($value) {
    return $value->asarray if $value isa AI::MXNet::NDArray;
    return ref $value eq 'ARRAY' ? [map { _plain($_) } @$value] : $value;
}

sub is_array ($got, $expected, $name = undef) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is_deeply _plain($got), _plain($expected), $name;
}

sub _are_close ($got, $expected, $tolerance) {
    return !ref $got && defined $got && abs($got - $expected) <= $tolerance * (1 + abs $expected)
        if !ref $expected;
    return ref $got && @$got == @$expected
        && !grep { !_are_close($got->[$_], $expected->[$_], $tolerance) } keys @$expected;
}

sub is_close ($got, $expected, $name = undef, $tolerance = 1e-5) {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    ($got, $expected) = map { _plain($_) } $got, $expected;
    return ok(_are_close($got, $expected, $tolerance), $name)
        || diag explain { got => $got, expected => $expected };
}

# The code must die with an AI::MXNet::Error, which must point at the test's own file.
sub fails_like ($code, $pattern, $name = "fails with $pattern") {
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $error = eval { $code->(); 1 } ? 'nothing' : $@;
    return like $error->message, $pattern, $name
        if $error isa AI::MXNet::Error && $error->file eq (caller)[1];
    return fail($name) || diag "it died with: $error";
}

# All that the code warns of.
sub warnings_of ($code) {
    my @warnings;
    local $SIG{__WARN__} = sub ($text) { push @warnings, $text };
    $code->();
    return "@warnings";
}

# Returns the exit status, and all that the command printed.
sub _run (@command) {
    my $pid = open(my $output, '-|') // die "cannot fork: $!";
    if (!$pid) {
        open STDERR, '>&', \*STDOUT or die "cannot redirect: $!";
        { no warnings 'exec'; exec @command }
        require POSIX;
        POSIX::_exit(127);
    }
    my $text = do { local $/; <$output> };
    close $output;
    return $?, $text;
}

sub run_perl (@args) { return _run($^X, (map { "-I$_" } grep { !ref } @INC), @args) }

sub has_python () {
    my ($status) = _run('python3', '-c', 'import importlib.util as u; u.find_spec("mxnet").name');
    return !$status;
}

# What a Python program prints.
sub python ($code, @argv) {
    my ($status, $text) = _run('python3', '-c', $code, @argv);
    die "Python failed:\n$text" if $status;
    return $text;
}

# Whether the code returns true in a forked process, which then exits in the ordinary way.
sub in_child ($code) {
    my $pid = fork // die "cannot fork: $!";
    if (!$pid) {
        alarm 60;
        exit !$code->();
    }
    waitpid $pid, 0;
    return $? == 0;
}

1;
