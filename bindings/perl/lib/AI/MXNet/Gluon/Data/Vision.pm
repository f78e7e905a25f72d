package AI::MXNet::Gluon::Data::Vision;

# The data sets of images that come as IDX files.

use v5.36;

use List::Util qw(first product);

use AI::MXNet::Arguments qw(arguments);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::Files     qw(read_bytes);
use AI::MXNet::Gluon::Data::Dataset;
use AI::MXNet::NDArray;

my $UNSIGNED_BYTES = 8;    # The format's code for that type.

sub MNIST ($, @args) { return _load(arguments(\@args, _signature('mnist'))) }

sub FashionMNIST ($, @args) { return _load(arguments(\@args, _signature('fashion-mnist'))) }

sub _signature ($name) {
    my $home = $ENV{MXNET_HOME} // ($ENV{HOME} // '.') . '/.mxnet';
    return (root => "$home/datasets/$name", train => 1, transform => undef);
}

sub _load ($root, $is_training, $transform) {
    my $part   = $is_training ? 'train' : 't10k';
    my $images = _read_idx(_find($root, "$part-images-idx3-ubyte"), 3);
    my $labels = _read_idx(_find($root, "$part-labels-idx1-ubyte"), 1);
    fail("$root has ${\ $images->len} $part images but ${\ $labels->len} labels")
        if $images->len != $labels->len;
    my $dataset = AI::MXNet::Gluon::Data::ArrayDataset->new(
        $images->reshape([$images->shape->@*, 1]), $labels->astype('int32'));
    return defined $transform ? $dataset->transform($transform) : $dataset;
}

# Some unpackers restore the name that MNIST's archives record, which has a dot.
sub _find ($root, $name) {
    return (first { -f } map { "$root/$_" } "$name.gz", $name, $name =~ s/-idx/.idx/r)
        // fail("found neither $name.gz nor $name in $root");
}

sub _read_idx ($path, $rank) {
    my $bytes = read_bytes($path);
    if ($bytes =~ /\A\x1f\x8b/) {
        require IO::Uncompress::Gunzip;
        IO::Uncompress::Gunzip::gunzip(\"$bytes", \$bytes, MultiStream => 1, Strict => 1)
            or fail("cannot unpack $path: $IO::Uncompress::Gunzip::GunzipError");
    }
    my ($magic, @shape) = unpack 'N*', substr $bytes, 0, 4 * (1 + $rank), '';
    fail("$path is not an IDX file of bytes with $rank axes")
        if @shape != $rank || $magic != ($UNSIGNED_BYTES << 8 | $rank);
    fail("$path has ${\ length $bytes} values, but its header promises " . product @shape)
        if length $bytes != product @shape;
    my $cpu = AI::MXNet::Context->new('cpu');
    return AI::MXNet::NDArray->_from_bytes(\$bytes, \@shape, $cpu, 'uint8');
}

1;
