package AI::MXNet::NDArray::Calls;

# Running operators and graphs on arrays.

use v5.36;

use Exporter qw(import);

use AI::MXNet::Arguments qw(as_list);
use AI::MXNet::Context;
use AI::MXNet::Error  qw(fail);
use AI::MXNet::Native qw(keys_and_values list_at native native_result);
use AI::MXNet::Operator;

our @EXPORT_OK = qw(invoke wrap_array array_handles run_into);

use constant NDARRAY => 'AI::MXNet::NDArray';

my @CLASS_BY_STYPE = (NDARRAY, NDARRAY . '::RowSparse', NDARRAY . '::CSR');

AI::MXNet::Operator->install_all(NDARRAY, \&_call);

# Takes ownership of a handle. A null one gives undef.
sub wrap_array ($handle, $stype = undef) {
    return undef if !$handle;
    $stype //= native_result(MXNDArrayGetStorageType => $handle);
    return bless { handle => $handle }, $CLASS_BY_STYPE[$stype] // NDARRAY;
}

sub array_handles ($role, @arrays) { return NDARRAY->_handles_of($role, @arrays) }

# `$run` calls a C function, and passes on to it the count of the outputs, their list and their
# storage types. The result is `$out` if there is one, or else a new array or a list of several.
sub run_into ($out, $run) {
    my ($count, $list, $stypes, $packed) = (0);
    if (defined $out) {
        $count  = my @targets = as_list($out) or fail('out is empty');
        $packed = pack 'Q*', array_handles('out', @targets)->@*;
        $list   = unpack 'Q', pack 'P', $packed;
    }
    $run->(\$count, \$list, \$stypes);
    if (defined $out) {
        $_->_update_origin for grep { $_->{origin} } as_list($out);
        return $out;
    }
    my @stypes  = list_at($stypes, 'i', $count);
    my @outputs = map { wrap_array($_, shift @stypes) } list_at($list, 'Q', $count);
    return $count == 1 ? $outputs[0] : \@outputs;
}

# For inputs that are known to be arrays, and parameters that are text already.
sub invoke ($spelling, $inputs, $params = {}, $out = undef) {
    my $op = AI::MXNet::Operator->get($spelling);
    return run_into($out, sub ($count, $list, $stypes) {
        native(MXImperativeInvokeEx => $op->{handle}, scalar @$inputs,
            [map { $_->{handle} } @$inputs], $count, $list, keys_and_values($params), $stypes);
    });
}

sub _call ($op, @args) {
    my ($inputs, $params, $others) = $op->sort_arguments(NDARRAY, \@args);

    # Code that serves symbols too names its nodes. An array has no node to name.
    my ($out) = delete $others->@{qw(out name attr)};
    fail("$op->{spelling}: there is no input '$_'") for sort keys %$others;
    _check_gaps($op, $inputs, $params) if grep { !defined } @$inputs;
    if (!@$inputs && $op->{types}{ctx}) {
        $params->{ctx} //= '' . (defined $out && $out isa AI::MXNet::NDArray
            ? $out->context : AI::MXNet::Context->current);
    }
    return invoke($op->{spelling}, [grep { defined } @$inputs], $params, $out);
}

# The inputs close ranks, so one may be passed over only if these parameters do without it.
sub _check_gaps ($op, $inputs, $params) {
    require AI::MXNet::Symbol;
    my %is_needed = map { $_ => 1 } AI::MXNet::Symbol::Calls::input_names($op, $params);
    for my $name (map { $op->{inputs}[$_] } grep { !defined $inputs->[$_] } keys @$inputs) {
        fail("$op->{spelling}: the input $name is missing") if $is_needed{$name};
    }
    return;
}

1;
