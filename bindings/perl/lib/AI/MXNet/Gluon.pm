package AI::MXNet::Gluon;

use v5.36;

use Exporter qw(import);

use AI::MXNet;
use AI::MXNet::Classes qw(add_constructors);
use AI::MXNet::Gluon::Data;
use AI::MXNet::Gluon::Loss;
use AI::MXNet::Gluon::NN ();
use AI::MXNet::Gluon::RNN;
use AI::MXNet::Gluon::SymbolBlock;
use AI::MXNet::Gluon::Trainer;
use AI::MXNet::Gluon::Utils;

our @EXPORT_OK = qw(gluon);

sub gluon :prototype() { return 'AI::MXNet::Gluon' }

sub nn ($)    { return 'AI::MXNet::Gluon::NN' }
sub rnn ($)   { return 'AI::MXNet::Gluon::RNN' }
sub loss ($)  { return 'AI::MXNet::Gluon::Loss' }
sub data ($)  { return 'AI::MXNet::Gluon::Data' }
sub utils ($) { return 'AI::MXNet::Gluon::Utils' }

add_constructors(__PACKAGE__, qw(Constant Parameter ParameterDict Trainer));

sub AI::MXNet::Gluon::Constructors::SymbolBlock ($, @args) {
    return @args ? AI::MXNet::Gluon::SymbolBlock->new(@args) : 'AI::MXNet::Gluon::SymbolBlock';
}

1;

__END__

=head1 NAME

AI::MXNet::Gluon - networks as ordinary Perl objects

=head1 SYNOPSIS

    use AI::MXNet            qw(mx);
    use AI::MXNet::Gluon     qw(gluon);
    use AI::MXNet::Gluon::NN qw(nn);

    my $net = nn->HybridSequential;
    $net->name_scope(sub { $net->add(nn->Dense(32, activation => 'relu'), nn->Dense(1)) });
    $net->initialize(mx->init->Xavier);
    $net->hybridize;

    my $x       = mx->nd->random->uniform(shape => [256, 2]);
    my $y       = $x->prod(axis => 1);
    my $loss    = gluon->loss->L2Loss;
    my $trainer = gluon->Trainer($net->collect_params, 'adam', { learning_rate => 0.01 });
    for (1 .. 200) {
        mx->autograd->record(sub { $loss->($net->($x), $y) })->backward;
        $trainer->step($x->len);
    }
    $net->export('product');

=head1 DESCRIPTION

Blocks have the arguments, defaults and automatic names of Python's Gluon, and each language loads
the other's parameter files and exported models. To write a block of your own, see
L<AI::MXNet::Gluon::Block> and L<AI::MXNet::Gluon::HybridBlock>.

=head1 CLASS METHODS

=head2 gluon

This class, which is also C<< mx->gluon >>. It is exported on request.

=head2 nn, rnn, loss, data, utils

The classes L<AI::MXNet::Gluon::NN>, L<AI::MXNet::Gluon::RNN>, L<AI::MXNet::Gluon::Loss>,
L<AI::MXNet::Gluon::Data> and L<AI::MXNet::Gluon::Utils>.

=head2 Parameter, Constant, ParameterDict, Trainer, SymbolBlock

Make an L<AI::MXNet::Gluon::Parameter>, L<AI::MXNet::Gluon::ParameterDict>,
L<AI::MXNet::Gluon::Trainer> or L<AI::MXNet::Gluon::SymbolBlock>. Without arguments, the last gives
the class, for C<< gluon->SymbolBlock->imports >>.

=cut
