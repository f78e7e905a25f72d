package AI::MXNet::Arguments;

# How every function takes its arguments: by position, and then by name, in pairs or in a hash.

use v5.36;

use Exporter     qw(import);
use List::Util   qw(all pairkeys);
use Scalar::Util qw(looks_like_number);

use AI::MXNet::Error qw(fail shown);

use constant REQUIRED => \'required';

our @EXPORT_OK = qw(
    REQUIRED arguments options split_arguments named_arguments is_word
    as_list plain_scalar integer_of code_of hash_of choice_of
);

# Whether a value could be an argument's name.
sub is_word ($value) {
    return defined $value && !ref $value && $value =~ /\A(?!(?:None|True|False)\z)[A-Za-z_]\w*\z/
        && !looks_like_number($value);
}

# Pairs, or one hash, as a new hash.
sub named_arguments ($function, @args) {
    return { $args[0]->%* } if @args == 1 && ref $args[0] eq 'HASH';
    my %named;
    while (my ($name, $value) = splice @args, 0, 2) {
        fail("$function: got ${\ shown($name)}; expected the name of an argument")
            if !defined $name || ref $name;
        fail("$function: $name is given twice") if exists $named{$name};
        $named{$name} = $value;
    }
    return \%named;
}

# Returns the arguments that came by position, and a hash of the others. Perl does not tell
# `name => 1` from `'name', 1`. So the names begin at the first word, unless the parameter in that
# place takes text and the word begins no list of pairs with a name in `$known`.
sub split_arguments ($function, $args, $known, $takes_text) {
    my $count = 0;
    for my $value (@$args) {
        my $left = @$args - $count;
        last if $left == 1 && ref $value eq 'HASH';
        if (!ref $value && is_word($value)) {
            last if $left % 2 == 0 && ($known->{$value} || !$takes_text->[$count]);
            fail("$function: the named arguments from $value on do not come in pairs")
                if !$takes_text->[$count];
        }
        $count++;
    }
    return [@$args[0 .. $count - 1]], named_arguments($function, @$args[$count .. $#$args]);
}

sub _is_required ($default) { return ref $default eq 'SCALAR' && $default == REQUIRED }

sub _takes_text ($default) {
    return ref $default ? _is_required($default) : defined $default && !looks_like_number($default);
}

sub _parse ($args, @signature) {
    my $function = (caller 2)[3] =~ s/::new\z//r =~ s/.*:://r;
    my @names    = pairkeys @signature;
    my %default  = @signature;
    my ($positional, $given) = split_arguments($function, $args, { map { $_ => 1 } @names },
        [map { _takes_text($default{$_}) } @names]);

    # A hash at the end may be the value of the next parameter, as in bind($ctx, \%arrays).
    if (@$positional == $#$args && @$positional < @names && ref $args->[-1] eq 'HASH') {
        my $next = $default{ $names[@$positional] };
        if ((_is_required($next) || ref $next eq 'HASH')
            && !(%$given && all { exists $default{$_} } keys %$given))
        {
            ($positional, $given) = ([@$args], {});
        }
    }
    fail("$function: too many arguments; it takes " . join ', ', @names) if @$positional > @names;
    for my $place (grep { defined $positional->[$_] } keys @$positional) {
        fail("$function: $names[$place] is given twice") if exists $given->{ $names[$place] };
        $given->{ $names[$place] } = $positional->[$place];
    }
    if (my ($unknown) = sort grep { !exists $default{$_} } keys %$given) {
        fail("$function: there is no argument '$unknown'; it takes " . join ', ', @names);
    }
    for my $name (grep { !defined $given->{$_} } @names) {
        fail("$function: $name is missing") if _is_required($default{$name});
        $given->{$name} = $default{$name}   if !(exists $given->{$name} && ref $default{$name});
    }
    return \@names, $given;
}

# `@signature` has each parameter's name and default, in order. An undef stands for the default,
# unless that is a reference. These return the values in order, and as pairs.
sub arguments ($args, @signature) {
    my ($names, $values) = _parse($args, @signature);
    return @$values{@$names};
}

sub options ($args, @signature) {
    my (undef, $values) = _parse($args, @signature);
    return %$values;
}

# The items of an array reference, or a lone item, or nothing for undef.
sub as_list ($value) {
    return ref $value eq 'ARRAY' ? @$value : defined $value ? $value : ();
}

# The number that stands behind Perl's or JSON's booleans, or in a PDL ndarray without dimensions.
# Any other value is left as it is.
sub plain_scalar ($value) {
    no warnings 'experimental::builtin';
    return $value ? 1 : 0 if builtin::is_bool($value) || $value isa JSON::PP::Boolean;
    return $value         if !($value isa PDL) || $value->ndims;
    fail('the PDL ndarray is a bad value; replace it with setbadtoval') if $value->nbad;
    return $value->sclr;
}

sub integer_of ($role, $value, $least = undef) {
    my $is_whole = !ref $value && looks_like_number($value) && $value == int $value
        && abs $value <= ~0 >> 1;
    return int $value if $is_whole && (!defined $least || $value >= $least);
    my $bound = defined $least ? " of at least $least" : '';
    return fail("$role is ${\ shown($value)}; expected an integer$bound");
}

# A code reference, or an object that acts as one.
sub code_of ($role, $value) {
    return \&$value if ref $value eq 'CODE' || ref $value && overload::Method($value, '&{}');
    return fail("$role is ${\ shown($value)}; expected a code reference");
}

# A hash reference, which is an empty one for undef.
sub hash_of ($role, $value) {
    return $value // {} if !defined $value || ref $value eq 'HASH';
    return fail("$role is ${\ shown($value)}; expected a hash reference");
}

# What a hash has for a key that must be among its own.
sub choice_of ($role, $key, $choices) {
    return $choices->{ $key // '' }
        // fail("$role is ${\ shown($key)}; expected one of " . join ', ', sort keys %$choices);
}

1;
