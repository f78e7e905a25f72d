package AI::MXNet::Error;

use v5.36;

use Exporter     qw(import);
use Scalar::Util qw(blessed looks_like_number);

use overload
    '""'     => sub ($self, @) { "$self->{message} at $self->{file} line $self->{line}.\n" },
    bool     => sub (@) { 1 },
    fallback => 1;

our @EXPORT_OK = qw(caution fail shown);

sub _at_caller ($message) {
    my ($depth, $package, $file, $line) = (0);
    while (my @frame = caller $depth++) {
        ($package, $file, $line) = @frame;
        last if $package !~ /\AAI::MXNet(?:::|\z)/;
    }
    return bless { message => $message, file => $file, line => $line }, __PACKAGE__;
}

sub fail ($message)    { die _at_caller($message) }
sub caution ($message) { return warn '' . _at_caller($message) }

sub shown ($value) {
    return 'undef'                      if !defined $value;
    return 'an object of ' . ref $value if blessed $value;
    return '[' . join(', ', map { ref && !blessed $_ ? '...' : shown($_) } @$value) . ']'
        if ref $value eq 'ARRAY' && @$value <= 10;
    return 'a reference to ' . ref $value if ref $value;
    return looks_like_number($value) ? $value : "'$value'";
}

sub message ($self) { return $self->{message} }
sub file ($self)    { return $self->{file} }
sub line ($self)    { return $self->{line} }

1;

__END__

=head1 NAME

AI::MXNet::Error - what AI::MXNet dies with

=head1 SYNOPSIS

    eval { mx->nd->ones([2]) + mx->nd->ones([3]) };
    warn $@->message if $@ isa AI::MXNet::Error;

=head1 DESCRIPTION

As a string, an error reads as one from C<die> does: its message, and then the place where your
program called the library.

Shapes, dtypes and parameters are checked at the call. Operators then run in the background, so a
failure among the values themselves is raised by whatever first reads the result.

=head1 METHODS

=head2 message, file, line

The cause, and the place of the call.

=head1 FUNCTIONS

For extensions, and exported on request.

=head2 fail, caution

    fail('the batch is empty');

Die with an error, or warn, pointing at the nearest caller outside C<AI::MXNet>.

=head2 shown

A short description of any value, for a message.

=cut
