package AI::MXNet::Arithmetic;

# What arrays and symbols share: Perl's operators, and the functions that pick an operator or fill
# in its parameters. A subclass says in `_combine` how to apply a row of the table.

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(REQUIRED options);
use AI::MXNet::Error     qw(fail);

# For each function: Perl's sign for it, and the operators for two arrays, for two symbols, for a
# number on the right and for one on the left. Their spellings give nodes Python's names.
my %FUNCTION = (
    add           => [qw(+  broadcast_add           _Plus          _PlusScalar  _PlusScalar)],
    subtract      => [qw(-  broadcast_sub           _Minus         _MinusScalar _RMinusScalar)],
    multiply      => [qw(*  broadcast_mul           _Mul           _MulScalar   _MulScalar)],
    divide        => [qw(/  broadcast_div           _Div           _DivScalar   _RDivScalar)],
    modulo        => [qw(%  broadcast_mod           _Mod           _ModScalar   _RModScalar)],
    power         => [qw(** broadcast_power         _Power         _PowerScalar _rpower_scalar)],
    equal         => _comparison('==', 'equal'),
    not_equal     => _comparison('!=', 'not_equal'),
    greater       => _comparison('>',  'greater',       'lesser'),
    greater_equal => _comparison('>=', 'greater_equal', 'lesser_equal'),
    lesser        => _comparison('<',  'lesser',        'greater'),
    lesser_equal  => _comparison('<=', 'lesser_equal',  'greater_equal'),
    (map { ("logical_$_" => _comparison(undef, "logical_$_")) } qw(and or xor)),
    (map { (lc() => [undef, "broadcast_\L$_", "_$_", ("_${_}Scalar") x 2]) }
            qw(Maximum Minimum Hypot)),
);

sub _comparison ($sign, $name, $mirror = $name) {
    return [$sign, "broadcast_$name", "_$name", "_${name}_scalar", "_${mirror}_scalar"];
}

for my ($name, $row) (%FUNCTION) {
    my %operators = (name => $name);
    @operators{qw(sign arrays symbols right left)} = @$row;
    $FUNCTION{$name} = \%operators;
    no strict 'refs';
    *{$name} = sub ($invocant, @operands) {
        unshift @operands, $invocant if ref $invocant;
        fail("$name takes two operands") if @operands != 2;
        my $is_swapped = !($operands[0] isa AI::MXNet::Arithmetic);
        my ($self, $other) = $is_swapped ? reverse @operands : @operands;
        fail("$name needs an array or a symbol on one side") if !($self isa AI::MXNet::Arithmetic);
        return $self->_combine(\%operators, $other, $is_swapped);
    };
}

# The arguments for `use overload`.
sub overloads (%flags) {
    my @overloads;
    for my $operators (grep { $_->{sign} } values %FUNCTION) {
        my $sign = $operators->{sign};
        push @overloads, $sign => sub ($self, $other, $is_swapped, @) {
            $self->_combine($operators, $other, $is_swapped);
        };
        next if !$flags{in_place} || $sign =~ /[<=>]/;
        push @overloads, "$sign=" => sub ($self, $other, @) {
            $self->_combine($operators, $other, 0, $self);
        };
    }
    for my $name (qw(abs cos exp log sin sqrt)) {
        push @overloads, $name => sub ($self, @) { $self->$name };
    }
    return @overloads, int => sub ($self, @) { $self->trunc };
}

my @PLACE = (ctx => undef, dtype => 'float32', name => '');

sub arange ($class, @args) {
    my %given = options(\@args, start => 0, stop => undef, step => 1, repeat => 1, @PLACE);
    return $class->_arange(\%given);
}

sub linspace ($class, @args) {
    my %given =
        options(\@args, (map { $_ => REQUIRED } qw(start stop num)), endpoint => 1, @PLACE);
    return $class->_linspace(\%given);
}

sub eye ($class, @args) {
    return $class->_eye({ options(\@args, N => REQUIRED, M => 0, k => 0, @PLACE) });
}

1;
