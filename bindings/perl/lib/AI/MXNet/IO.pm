package AI::MXNet::IO;

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(choice_of);
use AI::MXNet::Classes   qw(add_constructors);
use AI::MXNet::DataBatch;
use AI::MXNet::DataDesc;
use AI::MXNet::MXDataIter;
use AI::MXNet::NDArrayIter;
use AI::MXNet::Parameters qw(help_text);
use AI::MXNet::ResizeIter;

add_constructors(__PACKAGE__,
    map { [$_ => "AI::MXNet::$_"] } qw(DataBatch DataDesc NDArrayIter ResizeIter));

my %KIND = AI::MXNet::MXDataIter->kinds;

for my ($name, $kind) (%KIND) {
    no strict 'refs';
    *{"AI::MXNet::IO::Constructors::$name"} = sub ($, @args) {
        return AI::MXNet::MXDataIter->new($kind, @args);
    };
}

sub help ($, $name) { return help_text(choice_of('the iterator', $name, \%KIND)) }

1;

__END__

=head1 NAME

AI::MXNet::IO - iterators over batches of data

=head1 SYNOPSIS

    my $batches = mx->io->CSVIter({ data_csv => $path, data_shape => [4], batch_size => 32 });
    while (my $batch = <$batches>) {
        print $batch->data->[0]->aspdl;
    }
    $batches->reset;

=head1 CLASS METHODS

C<< mx->io >> is this class. Every iterator is an L<AI::MXNet::DataIter>.

=head2 MNISTIter, CSVIter, LibSVMIter, ImageRecordIter, ImageDetRecordIter

These and the library's other iterators read ahead on a thread of their own. They take their
parameters by name, and C<data_name> and C<label_name>, which default to C<data> and
C<softmax_label>. Any other name draws a warning, as in Python.

=head2 help

    print mx->io->help('MNISTIter');

What one of those does, and its parameters.

=head2 NDArrayIter

    mx->io->NDArrayIter(data => $x, label => $y, batch_size => 1, shuffle => 0,
        last_batch_handle => 'pad', data_name => 'data', label_name => 'softmax_label')

Cuts arrays into batches along their first axis. C<data> and C<label> are each anything that
C<< mx->nd->array >> takes; or a list of arrays or PDL ndarrays; or a hash, which is read in the
order of its names. With C<shuffle>, each epoch has a new order, which
C<< mx->random->seed >> fixes.

Of examples that do not fill a batch, C<pad> tops them up with the epoch's first ones, C<discard>
drops them, and C<roll_over> opens the next epoch with them.

=head2 ResizeIter

    mx->io->ResizeIter($iterator, $size, reset_internal => 1)

Gives C<$size> batches in each epoch, and starts the iterator again if it ends before that. With
C<reset_internal>, each epoch starts it again too.

=head2 DataBatch

    mx->io->DataBatch(data => [$x], label => [$y], pad => 0, index => undef)

The arrays for one step, with a method for each argument. The last C<pad> examples only fill the
batch, and C<index> identifies the examples.

=head2 DataDesc

    mx->io->DataDesc(name => 'data', shape => [32, 4], dtype => 'float32', layout => 'NCHW')

Describes an input, with a method for each argument. The layout's C<N> marks the axis along which
examples lie. A plain C<[$name, $shape]> will do wherever one is taken.

=cut
