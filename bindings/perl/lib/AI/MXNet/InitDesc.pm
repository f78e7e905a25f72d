package AI::MXNet::InitDesc;

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED);

use parent 'AI::MXNet::Configurable';

use overload '""' => sub ($self, @) { $self->{name} }, bool => sub (@) { 1 }, fallback => 1;

sub signature ($) { return (name => REQUIRED, attrs => {}) }

sub name ($self)  { return $self->{name} }
sub attrs ($self) { return $self->{attrs} // {} }

1;

__END__

=head1 NAME

AI::MXNet::InitDesc - what an initializer is told of a parameter

=head1 SYNOPSIS

    my $desc = AI::MXNet::InitDesc->new(name => 'fc_weight', attrs => { __init__ => 'ones' });

=head1 METHODS

=head2 name, attrs

The parameter's name, which the object also gives as a string, and its variable's attributes.

=head2 signature

See L<AI::MXNet::Configurable>.

=cut
