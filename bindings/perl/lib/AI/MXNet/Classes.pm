package AI::MXNet::Classes;

# Families of classes: making them from tables, finding them by name, and checking their settings.

use v5.36;
use experimental qw(for_list);

use Exporter     qw(import);
use Scalar::Util qw(looks_like_number);

use AI::MXNet::Arguments qw(choice_of);
use AI::MXNet::Error     qw(fail shown);

our @EXPORT_OK = qw(
    add_constructors define_class short_name register_class registered_class number_of one_of
);

my %registries;

sub short_name ($class) { return (ref $class || $class) =~ s/.*:://r }

# A method that is given as an array reference returns its items.
sub define_class ($class, $parent, %methods) {
    no strict 'refs';
    @{"${class}::ISA"} = ($parent);
    for my ($name, $method) (%methods) {
        *{"${class}::$name"} = ref $method eq 'CODE' ? $method : sub ($) { @$method };
    }
    return $class;
}

# Makes SPACE->Name(...) construct SPACE::Name, or the class that `[Name => $class]` gives. The
# methods go into a parent, since Perl would take the bare word SPACE::Name for a call of them.
sub add_constructors ($space, @names) {
    no strict 'refs';
    my $holder = "${space}::Constructors";
    push @{"${space}::ISA"}, $holder if !$space->isa($holder);
    for my $entry (@names) {
        my ($name, $class) = ref $entry ? @$entry : ($entry, "${space}::$entry");
        *{"${holder}::$name"} = sub ($, @args) { $class->new(@args) };
    }
    return;
}

sub register_class ($family, $class, @aliases) {
    fail("cannot register ${\ shown($class)}; expected the name of a subclass of $family")
        if ref $class || !length $class || !$class->isa($family);
    $registries{$family}{ lc() } = $class for short_name($class), @aliases;
    return $class;
}

sub registered_class ($family, $role, $name) {
    return choice_of($role, ref $name || !defined $name ? $name : lc $name, $registries{$family});
}

sub number_of ($role, $value) {
    return 0 + $value if !ref $value && looks_like_number($value) && $value == $value;
    return fail("$role is ${\ shown($value)}; expected a number");
}

sub one_of ($role, $value, @choices) {
    return choice_of($role, $value, { map { $_ => $_ } @choices });
}

1;
