package AI::MXNet::Logging;

use v5.36;

use AI::MXNet::Arguments qw(choice_of);

my %RANK  = (info => 1, warning => 2, none => 3);
my $least = $RANK{info};

sub set_level ($, $level) {
    $least = choice_of('the level', $level, \%RANK);
    return;
}

sub _log ($level, $format, @values) {
    printf STDERR "$format\n", @values if $RANK{$level} >= $least;
    return;
}

sub info ($, @message)    { return _log(info    => @message) }
sub warning ($, @message) { return _log(warning => @message) }

1;

__END__

=head1 NAME

AI::MXNet::Logging - where reports of training go

=head1 SYNOPSIS

    AI::MXNet::Logging->set_level('warning');

=head1 CLASS METHODS

Modules and callbacks report through this class, to standard error. As their C<logger>, they also
take any class or object with the first two methods.

=head2 info, warning

Write a line, from the arguments of C<sprintf>.

=head2 set_level

The least that is written: C<info>, which is the default, C<warning> or C<none>.

=cut
