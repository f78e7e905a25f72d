package AI::MXNet::Symbol::AttrScope;

use v5.36;

use AI::MXNet::Arguments qw(code_of hash_of named_arguments);

our $CURRENT = __PACKAGE__->new;

sub new ($class, @attrs) { return bless { attrs => named_arguments('AttrScope', @attrs) }, $class }
sub current ($)          { return $CURRENT }

sub get ($self, $attrs = undef) {
    return { $self->{attrs}->%*, hash_of(attr => $attrs)->%* };
}

sub scope ($self, $code) {
    local $CURRENT = __PACKAGE__->new($CURRENT->get($self->{attrs}));
    return code_of('the block', $code)->();
}

1;

__END__

=head1 NAME

AI::MXNet::Symbol::AttrScope - attributes for every symbol that a block makes

=head1 SYNOPSIS

    my $slow = mx->AttrScope(lr_mult => 0.1)->scope(sub {
        mx->sym->FullyConnected($data, num_hidden => 8);
    });

=head1 METHODS

=head2 new

Takes the attributes.

=head2 scope

Runs a block whose new nodes get them. Inner scopes win, and a node's own C<attr> over those.

=head2 current

A class method: all the scopes in force, as one.

=head2 get

The scope's attributes, with those of a hash added or put in their place.

=cut
