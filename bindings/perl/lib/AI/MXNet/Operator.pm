package AI::MXNet::Operator;

# An entry of the library's registry, and the methods that arrays and symbols get for all of them.

use v5.36;

use AI::MXNet::Arguments  qw(split_arguments);
use AI::MXNet::Error      qw(fail shown);
use AI::MXNet::Native     qw(c_string native_result native_strings);
use AI::MXNet::Parameters qw(describe help_text parameter_texts);

# An operator named _image_resize is also image->resize.
my $NAME_SPACE = qr/\A_(contrib|image|linalg|random|sparse)_(.+)/;
my @NOT_PARAMETERS = qw(out name attr);

my %by_spelling;

# `$spelling` is a name or an alias.
sub get ($class, $spelling) {
    return $by_spelling{$spelling} //= $class->_read($spelling);
}

sub _read ($class, $spelling) {
    my $handle = native_result(NNGetOpHandle => c_string('the operator', $spelling));
    my $self   = describe(MXSymbolGetAtomicSymbolInfo => $handle, \my $count_field, undef);
    my ($names, $types) = @$self{qw(names types)};
    return bless {
        %$self,
        handle      => $handle,
        spelling    => $spelling,
        count_field => $count_field,
        inputs      => [grep { $types->{$_} =~ /\ANDArray/ } @$names],
        is_variadic => scalar(grep { /\ANDArray.*\[\]/ } values %$types),
        known       => { map { $_ => 1 } @$names, @NOT_PARAMETERS },
        takes_text  => [map { scalar $types->{$_} =~ /\A(?:\{|string)/ } @$names],
    }, $class;
}

# Puts a method for each operator into FRONT::Operators and the name spaces under it, which hold
# nothing else: there, `abs` and `sort` hide none of Perl's own. An invocant that is an object is
# the first input.
sub install_all ($class, $front, $call) {
    no strict 'refs';
    for my $spelling (native_strings('MXListAllOpNames')) {
        my $method = sub ($invocant, @args) {
            return $call->($class->get($spelling), ref $invocant ? $invocant : (), @args);
        };
        *{"${front}::Operators::$spelling"} = $method;
        *{"${front}::Operators::\u$1::$2"}  = $method if $spelling =~ $NAME_SPACE;
    }
    return;
}

sub help ($self) { return help_text($self) }

# Sorts the arguments of a call whose inputs are objects of `$class`. Returns the inputs in order,
# with undef for any that were passed over; the parameters, as text; and a hash of out, name, attr
# and any objects that came under other names.
sub sort_arguments ($self, $class, $args) {
    my ($name, $is_variadic) = @$self{qw(spelling is_variadic)};
    my ($positional, $named) =
        split_arguments($name, $args, $self->{known}, $is_variadic ? [] : $self->{takes_text});
    my @inputs = $is_variadic ? $self->_variadic_inputs($positional, $named)
                              : $self->_fixed_inputs($positional, $named);
    for my $place (keys @inputs) {
        next if $inputs[$place] isa $class || !defined $inputs[$place] && !$is_variadic;
        my $role = $is_variadic ? $place : $self->{inputs}[$place];
        fail("$name: the input $role is ${\ shown($inputs[$place])}; expected an $class");
    }
    my @strangers = grep { !$self->{known}{$_} && $named->{$_} isa $class } keys %$named;
    my %others    = delete $named->%{ (grep { exists $named->{$_} } @NOT_PARAMETERS), @strangers };
    $named->{ $self->{count_field} } //= @inputs + @strangers if $self->{count_field};
    return \@inputs, parameter_texts($self, $named), \%others;
}

sub _variadic_inputs ($self, $positional, $named) {
    return map { ref eq 'ARRAY' ? @$_ : $_ } @$positional,
        grep { defined } delete $named->@{ $self->{inputs}->@* };
}

sub _fixed_inputs ($self, $positional, $named) {
    my $names = $self->{names};
    fail("$self->{spelling}: too many arguments; it takes " . join ', ', @$names)
        if @$positional > @$names;
    for my $place (keys @$positional) {
        my $name = $names->[$place];
        fail("$self->{spelling}: $name is given twice") if exists $named->{$name};
        $named->{$name} = $positional->[$place];
    }
    my @inputs = delete $named->@{ $self->{inputs}->@* };
    pop @inputs while @inputs && !defined $inputs[-1];
    return @inputs;
}

1;
