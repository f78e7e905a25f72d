package AI::MXNet::Configurable;

use v5.36;

use List::Util   qw(pairgrep);
use mro          ();
use Scalar::Util qw(looks_like_number);
use Sub::Util    qw(set_subname);

use AI::MXNet::Arguments qw(options);
use AI::MXNet::Classes   qw(number_of short_name);

sub signature ($) { return }

# The arguments that a whole family takes, after each class's own.
sub _family_signature ($) { return }

sub new ($class, @args) {
    my %own       = my @signature = $class->signature;
    my @family    = pairgrep { !exists $own{$a} } $class->_family_signature;
    my $name      = short_name($class);
    my $parse     = set_subname($name, sub { options(\@args, @signature, @family) });
    my $self      = bless { $parse->() }, $class;
    for my ($key, $default) (@signature, @family) {
        next if ref $default || !looks_like_number($default);
        $self->{$key} = number_of("$name: $key", $self->{$key} eq '' ? 0 : $self->{$key});
    }
    for my $ancestor (reverse mro::get_linear_isa($class)->@*) {
        my $build = "${ancestor}::BUILD";
        $self->$build if defined &$build;
    }
    return $self;
}

1;

__END__

=head1 NAME

AI::MXNet::Configurable - the constructor of initializers, optimizers, metrics and blocks

=head1 SYNOPSIS

    package Scaled {
        use parent 'AI::MXNet::Gluon::HybridBlock';

        sub signature ($) { return (factor => 2) }
        sub hybrid_forward ($self, $F, $x) { return $x * $self->{factor} }
    }

    my $block = Scaled->new(factor => 3);

=head1 METHODS

=head2 new

Takes the arguments in the class's C<signature>, and those of its family, such as a block's
C<prefix>. It refuses any others. The object is a hash of them all; keys that start with an
underscore are the library's.

=head2 signature

A subclass returns the name and the default of each argument, in order. One with the default
C<REQUIRED>, from C<AI::MXNet::Arguments>, must be given. One whose default is a number must be a
number.

=head2 BUILD

C<new> ends by calling the C<BUILD> of each class that has one, parents first.

=cut
