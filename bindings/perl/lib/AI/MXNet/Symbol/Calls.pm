package AI::MXNet::Symbol::Calls;

# Applying operators to symbols.

use v5.36;

use AI::MXNet::Error  qw(fail);
use AI::MXNet::Native qw(c_string keys_and_values native);
use AI::MXNet::Operator;
use AI::MXNet::Symbol::AttrScope;
use AI::MXNet::Symbol::NameManager;

use constant SYMBOL => 'AI::MXNet::Symbol';

# An operator that is called through a name space, as in linalg->gemm, goes by its name there.
my $NAME_SPACE = qr/\A_(?:contrib|image|linalg|random(?=_\w+_like\z))_/;

AI::MXNet::Operator->install_all(SYMBOL, \&_call);

sub _uncomposed ($op, $params) {
    return SYMBOL->_made_by(MXSymbolCreateAtomicSymbol => $op->{handle}, keys_and_values($params));
}

# The inputs that an operator takes with these parameters.
sub input_names ($op, $params) {
    my $node = _uncomposed($op, $params);
    native(MXSymbolCompose => $node->{handle}, 'node', 0, undef, undef);
    return map { s/\Anode_//r } $node->list_inputs->@*;
}

sub _call ($op, @args) {
    my ($inputs, $params, $named) = $op->sort_arguments(SYMBOL, \@args);
    my ($out, $name, $attr) = delete $named->@{qw(out name attr)};
    fail("$op->{spelling}: a symbol has no memory to write into, so it takes no out")
        if defined $out;

    # The library takes the inputs all by position, or all by name.
    my $keys;
    if (%$named || grep { !defined } @$inputs) {
        my @names = $op->{is_variadic} ? input_names($op, $params) : $op->{inputs}->@*;
        for my $place (grep { defined $inputs->[$_] } keys @$inputs) {
            my $key = $names[$place] // fail("$op->{spelling}: too many inputs");
            fail("$op->{spelling}: $key is given twice") if $named->{$key};
            $named->{$key} = $inputs->[$place];
        }
        $keys   = [sort keys %$named];
        $inputs = [@$named{@$keys}];
    }
    my $node = _uncomposed($op, $params);
    $node->_set_attr(AI::MXNet::Symbol::AttrScope->current->get($attr));
    $name = AI::MXNet::Symbol::NameManager->current->get(c_string('name', $name // ''),
        lc $op->{spelling} =~ s/$NAME_SPACE//r);
    native(MXSymbolCompose => $node->{handle}, $name, scalar @$inputs, $keys,
        [map { $_->{handle} } @$inputs]);
    return $node;
}

1;
