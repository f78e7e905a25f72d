package AI::MXNet::Configurable;

use v5.36;
use experimental qw(for_list);

use List::Util   qw(pairgrep pairkeys);
use mro          ();
use Scalar::Util qw(looks_like_number refaddr);
use Sub::Util    qw(set_subname);

use AI::MXNet::Arguments qw(REQUIRED is_word options);
use AI::MXNet::Classes   qw(number_of short_name);
use AI::MXNet::Error     qw(fail);

sub signature ($) { return }

# The arguments that a whole family takes, after each class's own.
sub _family_signature ($) { return }

# A word that could begin a list of pairs is more often a misspelt name than an optional value.
sub _refuse_misspelling ($class_name, $args, @signature) {
    my @names   = pairkeys @signature;
    my %default = @signature;
    for my $place (grep { is_word($args->[$_]) } keys @$args) {
        my ($word, $left) = ($args->[$place], @$args - $place);
        return if exists $default{$word} || $place > $#names;
        next   if (refaddr($default{ $names[$place] }) // 0) == refaddr REQUIRED;
        return if $left % 2 || $left == 2 && ref $args->[-1] eq 'HASH';
        fail("$class_name: there is no argument '$word'; it takes " . join ', ', @names);
    }
    return;
}

sub new ($class, @args) {
    my %own = my @signature = $class->signature;
    push @signature, pairgrep { !exists $own{$a} } $class->_family_signature;
    my $name = short_name($class);
    _refuse_misspelling($name, \@args, @signature);
    my $self = bless { set_subname($name, sub { options(\@args, @signature) })->() }, $class;
    for my ($key, $default) (@signature) {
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
C<prefix>. It refuses any others. Where the rest could be read as pairs, a word is a name and not
an optional argument's value. The object is a hash of all the arguments; keys that start with an
underscore are the library's.

=head2 signature

A subclass returns the name and the default of each argument, in order. One with the default
C<REQUIRED>, from C<AI::MXNet::Arguments>, must be given. One whose default is a number must be a
number.

=head2 BUILD

C<new> ends by calling the C<BUILD> of each class that has one, parents first.

=cut
