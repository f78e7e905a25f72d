package AI::MXNet;

use v5.36;
use experimental qw(for_list);

use Exporter qw(import);

use AI::MXNet::AutoGrad;
use AI::MXNet::CachedOp;
use AI::MXNet::Context;
use AI::MXNet::Error;
use AI::MXNet::NDArray;
use AI::MXNet::Symbol;

use parent -norequire, 'AI::MXNet::Constructors';

our $VERSION   = '1.9.1';
our @EXPORT_OK = qw(mx nd sym);

my %NAMES_OF_PACKAGE = (
    'AutoGrad'            => [qw(autograd)],
    'Callback'            => [qw(callback)],
    'Gluon'               => [qw(gluon)],
    'Image'               => [qw(image img)],
    'Initializer'         => [qw(initializer init)],
    'IO'                  => [qw(io)],
    'KVStore'             => [qw(kvstore kv)],
    'LRScheduler'         => [qw(lr_scheduler)],
    'Metric'              => [qw(metric)],
    'Model'               => [qw(model)],
    'Module'              => [qw(module mod)],
    'Optimizer'           => [qw(optimizer opt)],
    'Random'              => [qw(random rnd)],
    'RecordIO'            => [qw(recordio)],
    'Symbol::NameManager' => [qw(name)],
);

for my ($part, $names) (%NAMES_OF_PACKAGE) {
    my $package = "AI::MXNet::$part";
    require("$package.pm" =~ s{::}{/}gr);
    no strict 'refs';
    *{$_} = sub ($) { return $package } for @$names;
}

# These are functions and methods at once.
sub mx :prototype()  { return 'AI::MXNet' }
sub nd :prototype()  { return 'AI::MXNet::NDArray' }
sub sym :prototype() { return 'AI::MXNet::Symbol' }

sub ndarray ($) { return nd }
sub symbol ($)  { return sym }

sub cpu ($, $id = 0)        { return AI::MXNet::Context->new('cpu',        $id) }
sub cpu_pinned ($, $id = 0) { return AI::MXNet::Context->new('cpu_pinned', $id) }
sub gpu ($, $id = 0)        { return AI::MXNet::Context->new('gpu',        $id) }
sub current_context ($)     { return AI::MXNet::Context->current }
sub num_gpus ($)            { return AI::MXNet::Context->num_gpus }

# Inherited, since a function named AI::MXNet::Context would hide the class of that name.
package AI::MXNet::Constructors {
    sub Context ($, @args)    { return AI::MXNet::Context->new(@args) }
    sub AttrScope ($, @attrs) { return AI::MXNet::Symbol::AttrScope->new(@attrs) }
}

1;

__END__

=head1 NAME

AI::MXNet - arrays, automatic differentiation and neural networks, on mxweave

=head1 SYNOPSIS

    use AI::MXNet qw(mx);

    my $x = mx->nd->array([[1, 2], [3, 4]]);
    $x->attach_grad;
    my $y = mx->autograd->record(sub { ($x * $x)->sum });
    $y->backward;
    print $x->grad->aspdl;

=head1 DESCRIPTION

This is MXNet's Perl interface, over mxweave's F<libmxnet.so> and L<FFI::Platypus>. It loads the
file that the environment variable C<MXNET_LIBRARY_PATH> names, or else looks on the system's
search path.

Names and defaults are those of the Python package. These rules hold throughout:

=over

=item *

Arguments come by position, then by name. The named ones are a list of pairs, or one hash
reference at the end. A name that the function lacks is an error.

=item *

Shapes, lists of names and several outputs are array references. A dtype is a string.

=item *

Where Python has a C<with> block, a method takes a code reference, and returns what that returns.

=item *

A failure dies with an L<AI::MXNet::Error>.

=item *

Native memory is freed with the last reference to its object. A forked process may go on using
arrays and symbols. A new Perl thread inherits none, and makes its own.

=item *

Names are strings of characters, which files hold in UTF-8. So write C<use utf8> above any that are
not ASCII. A path means what it does to C<open>.

=back

=head1 EXPORTS

=head2 mx, nd, sym

Exported on request. C<mx> stands for this class, and the others are short for C<< mx->nd >> and
C<< mx->sym >>.

=head1 METHODS

=head2 Name spaces

Each returns the name of a class.

=over

=item nd, ndarray

L<AI::MXNet::NDArray>

=item sym, symbol

L<AI::MXNet::Symbol>

=item name

L<AI::MXNet::Symbol::NameManager>

=item autograd

L<AI::MXNet::AutoGrad>

=item random, rnd

L<AI::MXNet::Random>

=item io

L<AI::MXNet::IO>

=item image, img

L<AI::MXNet::Image>

=item recordio

L<AI::MXNet::RecordIO>

=item kv, kvstore

L<AI::MXNet::KVStore>

=item mod, module

L<AI::MXNet::Module>

=item model

L<AI::MXNet::Model>

=item callback

L<AI::MXNet::Callback>

=item init, initializer

L<AI::MXNet::Initializer>

=item opt, optimizer

L<AI::MXNet::Optimizer>

=item lr_scheduler

L<AI::MXNet::LRScheduler>

=item metric

L<AI::MXNet::Metric>

=item gluon

L<AI::MXNet::Gluon>

=back

=head2 cpu, cpu_pinned, gpu, Context

    mx->cpu;  mx->gpu(1);  mx->Context('gpu', 1);

An L<AI::MXNet::Context>.

=head2 current_context, num_gpus

Where new arrays go by default, and how many GPUs the library can use.

=head2 AttrScope

A new L<AI::MXNet::Symbol::AttrScope>.

=head1 LICENSE

Apache-2.0.

=cut
