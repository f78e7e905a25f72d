package AI::MXNet::Gluon::Data;

use v5.36;

use AI::MXNet::Classes qw(add_constructors);
use AI::MXNet::Gluon::Data::DataLoader;
use AI::MXNet::Gluon::Data::Dataset;
use AI::MXNet::Gluon::Data::Sampler;
use AI::MXNet::Gluon::Data::Vision;

add_constructors(__PACKAGE__,
    qw(ArrayDataset SimpleDataset SequentialSampler RandomSampler BatchSampler DataLoader));

sub vision ($) { return 'AI::MXNet::Gluon::Data::Vision' }

1;

__END__

=head1 NAME

AI::MXNet::Gluon::Data - data sets, and the loader that makes batches of them

=head1 SYNOPSIS

    my $images = gluon->data->vision->FashionMNIST(root => '/usr/share/datasets/fashion-mnist');
    my $loader = gluon->data->DataLoader($images, batch_size => 100, shuffle => 1);
    while (my $batch = <$loader>) {
        my ($pixels, $labels) = @$batch;
    }

=head1 DESCRIPTION

C<< gluon->data >> is this class, and the data sets, the samplers and the loader are its class
methods.

=head1 DATA SETS

A sample is one value, or a reference to a list of fields. A subclass of
C<AI::MXNet::Gluon::Data::Dataset> defines C<len> and C<at($index)>, and gets the other methods.

=head2 ArrayDataset, SimpleDataset

    gluon->data->ArrayDataset($features, $labels);    # Or data => ..., label => ...
    gluon->data->SimpleDataset(\@samples);

The first joins arrays, PDL ndarrays, lists or data sets of one length: a sample has an item of
each. PDL's become float32 arrays. The second holds a list of finished samples.

=head2 vision

    gluon->data->vision->MNIST(root => $folder, train => 1, transform => undef);
    gluon->data->vision->FashionMNIST(root => $folder, train => 1, transform => undef);

A sample is a uint8 image of shape C<[28, 28, 1]> and a label, or what C<transform> makes of the
two. The IDX files may be gzipped or not, and are never downloaded. The default folders are
F<datasets/mnist> and F<datasets/fashion-mnist> in C<MXNET_HOME>, or else in F<~/.mxnet>.

=head2 Methods

=over

=item len, at

The number of samples, and one of them.

=item transform($code, lazy => 1), transform_first($code, lazy => 1)

A data set of what the code makes of each sample's fields, or of its first field alone. It runs
whenever a sample is read, or unless C<lazy> once for each, now.

=item filter($code), take($count), shard($num_shards, $index), sample($sampler)

The samples for which the code is true; the first ones; one of several consecutive parts; and those
that a sampler picks.

=back

=head1 SAMPLERS

    SequentialSampler($length, start => 0)
    RandomSampler($length)
    BatchSampler($sampler, $batch_size, last_batch => 'keep')

A sampler has C<len>, and C<indices>, which returns the list for one pass. The random order is new
each time, and follows C<< mx->random->seed >>. C<BatchSampler> groups indices into lists. Those
left over make a short batch, or are dropped with C<discard>, or start the next pass with
C<rollover>.

=head1 THE LOADER

=head2 DataLoader

    DataLoader($dataset, batch_size => undef, shuffle => 0, sampler => undef,
        last_batch => 'keep', batch_sampler => undef, batchify_fn => undef)

C<batch_sampler> replaces the four arguments before it. C<batchify_fn> makes a batch from a list of
samples. The default stacks each field along a new first axis; arrays keep their dtype, and Perl's
numbers become float32.

C<< <$loader> >> or C<next> gives the next batch, or undef at the end, after which a new pass
begins. C<reset> begins one early, C<len> counts the batches, and C<@$loader> has a whole pass.

The loader runs in the calling process. It takes a batch of arrays in one operation, but calls a
transform for every sample, so arithmetic is faster on the batch.

=cut
