package AI::MXNet::CachedOp;

use v5.36;

use AI::MXNet::Arguments      qw(arguments is_word named_arguments);
use AI::MXNet::Native         qw(keys_and_values native native_result);
use AI::MXNet::NDArray        ();
use AI::MXNet::NDArray::Calls qw(array_handles run_into);
use AI::MXNet::Parameters     qw(value_text);
use AI::MXNet::Symbol         ();

use parent 'AI::MXNet::Native::Handle';

use overload
    '&{}'    => sub ($self, @) { sub (@args) { $self->call(@args) } },
    fallback => 1;

sub _freer ($) { return 'MXFreeCachedOp' }

sub new ($class, $symbol, @flags) {
    my $flags  = named_arguments('CachedOp', @flags);
    my %texts  = map { $_ => value_text($_, $flags->{$_} || 0) } keys %$flags;
    my $handle = native_result(MXCreateCachedOpEx =>
        AI::MXNet::Symbol->_handles_of('the symbol', $symbol)->@*, keys_and_values(\%texts));
    return bless { handle => $handle }, $class;
}

sub call ($self, @args) {
    my @inputs;
    push @inputs, shift @args while @args && ref $args[0] ne 'HASH' && !is_word($args[0]);
    my ($out)   = @args ? arguments(\@args, out => undef) : ();
    my $handles = array_handles('an input', @inputs);
    return run_into($out, sub (@outputs) {
        native(MXInvokeCachedOpEx => $self->{handle}, scalar @inputs, $handles, @outputs);
    });
}

1;

__END__

=head1 NAME

AI::MXNet::CachedOp - a symbol as a function of arrays

=head1 SYNOPSIS

    my $x      = mx->sym->var('x');
    my $square = AI::MXNet::CachedOp->new($x * $x);
    print $square->(mx->nd->array([1, 2]))->aspdl;

=head1 METHODS

=head2 new

Takes a symbol, and the flags of Gluon's C<hybridize>.

=head2 call

Runs the graph as one operator, which autograd can record. The inputs come in the order of the
symbol's C<list_inputs>, and may be followed by C<out>. It returns an array, or a reference to
several. The object also acts as a code reference.

=cut
