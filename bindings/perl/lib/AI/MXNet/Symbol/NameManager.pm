package AI::MXNet::Symbol::NameManager;

use v5.36;

use AI::MXNet::Arguments qw(arguments code_of);

our $CURRENT = __PACKAGE__->new;

sub new ($class, @args) {
    my ($prefix) = arguments(\@args, prefix => '');
    return bless { prefix => $prefix, counts => {} }, $class;
}

sub NameManager ($class)     { return $class->new }
sub Prefix ($class, $prefix) { return $class->new(prefix => $prefix) }
sub current ($)              { return $CURRENT }

sub get ($self, $name, $hint) {
    return $self->{prefix} . (length $name ? $name : $hint . $self->{counts}{$hint}++);
}

sub scope ($self, $code) {
    local $CURRENT = $self;
    return code_of('the block', $code)->();
}

1;

__END__

=head1 NAME

AI::MXNet::Symbol::NameManager - automatic names for the nodes of a symbol

=head1 SYNOPSIS

    my $net = mx->name->Prefix('encoder_')->scope(sub {
        mx->sym->FullyConnected($data, num_hidden => 8);    # encoder_fullyconnected0
    });

=head1 METHODS

C<< mx->name >> is this class. Nodes get the same names as in Python.

=head2 new, NameManager, Prefix

Class methods for a manager that numbers unnamed nodes from zero. With a C<prefix>, it puts that
before the name of every operator's node, whether given or automatic.

=head2 scope

Runs a block in which this manager names the new nodes.

=head2 current

A class method: the manager of the innermost C<scope>.

=head2 get

    $manager->get($name, $hint)

The prefix, and then the name if there is one, or else the hint with its next number.

=cut
