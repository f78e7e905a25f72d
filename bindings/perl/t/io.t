use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use Test::More;
use TestArrays;

use AI::MXNet        qw(mx nd);
use AI::MXNet::Files qw(write_bytes);

my $folder = tempdir(CLEANUP => 1);

sub file_of ($name, $bytes) {
    write_bytes("$folder/$name", $bytes);
    return "$folder/$name";
}

# Each batch that is left, as its data and its pad.
sub epoch ($batches) {
    return [map { [$_->data->[0]->reshape(-1)->asarray, $_->pad] } <$batches>];
}

subtest 'a native iterator' => sub {
    my %params = (
        data_csv  => file_of('data.csv',  "1,2\n3,4\n5,6\n"), data_shape => [2],
        label_csv => file_of('label.csv', "7\n8\n9\n"),       batch_size => 2,
    );
    my $batches = mx->io->CSVIter({ %params, label_name => 'target', round_batch => 0 });
    is_deeply [map { "$_" } $batches->provide_data->@*, $batches->provide_label->@*],
        ['DataDesc[data,[2, 2],float32,NCHW]', 'DataDesc[target,[2],float32,NCHW]'];
    is $batches->batch_size, 2;
    my ($first, $second) = map { $batches->next } 1, 2;
    is $batches->next, undef;
    is_array [$first->data, $first->label, $first->index], [[[[1, 2], [3, 4]]], [[7, 8]], [0, 1]];
    is_array [$second->data->[0]->at(0), $second->pad], [[5, 6], 1];
    is scalar @$batches, 2, 'a new epoch';
    my $wrapping = mx->io->CSVIter({ %params, batch_size => 4 });
    is_array [map { $_->label->@* } @$wrapping], [[7, 8, 9, 7]], 'a reset before the first batch';

    like mx->io->help('CSVIter'), qr/^  data_csv \(string, required\)/m;
    like warnings_of(sub { mx->io->CSVIter(%params, batch => 1) }), qr/no parameter 'batch'.*io\.t/;
    fails_like sub { mx->io->CSVIter({ %params, data_csv => "$folder/absent" }) }, qr/absent/;
    fails_like sub { mx->io->CSVIter({ %params, data_shape => [3] }) },            qr/data\.csv/;
};

subtest 'sparse batches' => sub {
    my $path  = file_of('rows.svm', "1 0:2\n0 2:3\n");
    my $batch = mx->io->LibSVMIter(data_libsvm => $path, data_shape => [3], batch_size => 2)->next;
    is $batch->data->[0]->stype, 'csr';
    is_array $batch->data, [[[2, 0, 0], [0, 0, 3]]];
};

subtest 'the last batch of arrays' => sub {
    my %epochs = (
        pad       => [([[[0, 1, 2], 0], [[3, 4, 0], 1]]) x 2],
        discard   => [([[[0, 1, 2], 0]]) x 2],
        roll_over => [[[[0, 1, 2], 0]], [[[3, 4, 0], 2], [[1, 2, 3], 0]]],
    );
    for my $handle (sort keys %epochs) {
        my $batches = mx->io->NDArrayIter([0 .. 4], batch_size => 3, last_batch_handle => $handle);
        my $first   = epoch($batches);
        $batches->reset;
        is_deeply [$first, epoch($batches)], $epochs{$handle}, $handle;
    }
    is_deeply epoch(mx->io->NDArrayIter([0, 1], batch_size => 5)), [[[0, 1, 0, 1, 0], 3]];
};

subtest 'shuffling keeps examples with their labels' => sub {
    my @orders;
    for (1, 2) {
        mx->random->seed(3);
        my $batches = mx->io->NDArrayIter(nd->arange(20), nd->arange(20) * 2, 20, shuffle => 1);
        for my $batch (map { @$batches } 1, 2) {
            is_array [$batch->data->[0] * 2, $batch->data->[0]->sort],
                [$batch->label->[0], [0 .. 19]];
            push @orders, join ' ', $batch->index->@*;
        }
    }
    isnt $orders[0], $orders[1];
    is_deeply [@orders[0, 1]], [@orders[2, 3]];
};

subtest 'several arrays' => sub {
    my $batches = mx->io->NDArrayIter(
        data  => { b => nd->ones([2, 3], dtype => 'int32'), a => [1, 2] },
        label => [nd->ones(2), nd->zeros(2)]);
    is_deeply [map { $_->name, $_->shape, $_->dtype } $batches->provide_data->@*],
        ['a', [1], 'float32', 'b', [1, 3], 'int32'];
    is_deeply [map { $_->name } $batches->provide_label->@*],
        [qw(_0_softmax_label _1_softmax_label)];
    is_array $batches->next->data, [[1], [[1, 1, 1]]];
    is mx->io->NDArrayIter(nd->eye(2)->tostype('csr'))->next->data->[0]->stype, 'csr';
    fails_like sub { mx->io->NDArrayIter([1, 2], [1]) },            qr/numbers of examples: 2, 1/;
    fails_like sub { mx->io->NDArrayIter([1], batch_size => 0) },   qr/at least 1/;
    fails_like sub { mx->io->NDArrayIter([1], last_batch_handle => 'keep') }, qr/'keep'/;
    fails_like sub { mx->io->DataBatch(data => [[1]]) },            qr/an item of data/;
};

subtest ResizeIter => sub {
    my $values = sub ($batches) { [map { $_->[0][0] } epoch($batches)->@*] };
    is_deeply $values->(mx->io->ResizeIter(mx->io->NDArrayIter([1, 2]), 3)), [1, 2, 1];
    my $batches = mx->io->ResizeIter(mx->io->NDArrayIter([1 .. 3]), 2, reset_internal => 0);
    is_deeply $values->($batches), [1, 2];
    $batches->reset;
    is_deeply $values->($batches), [3, 1];
};

subtest RecordIO => sub {
    my @records = ('', "a\0b", pack('V', 0xced7230a) x 3, "\N{U+e9}");
    my $writer  = mx->recordio->MXRecordIO("$folder/plain.rec", 'w');
    $writer->write($_) for @records;
    fails_like sub { $writer->write("\N{U+3b1}") }, qr/string of bytes/;
    fails_like sub { $writer->read },               qr/opened with the flag 'w'/;
    undef $writer;
    my $reader = mx->recordio->MXRecordIO(uri => "$folder/plain.rec", flag => 'r');
    is_deeply [map { $reader->read } 0 .. @records], [@records, undef];
    $reader->reset;
    is $reader->read, '';
    $reader->close;
    fails_like sub { $reader->read },                                   qr/it is closed/;
    fails_like sub { mx->recordio->MXRecordIO("$folder/absent", 'r') }, qr/absent/;
    fails_like sub { mx->recordio->MXRecordIO("$folder/plain.rec", 'a') }, qr/flag is 'a'/;
};

subtest 'RecordIO with an index' => sub {
    my @paths  = ("$folder/a.idx", "$folder/a.rec");
    my $writer = mx->recordio->MXIndexedRecordIO(@paths, 'w');
    $writer->write_idx($_, "record $_") for 5, 1, 3;
    fails_like sub { $writer->write_idx("a\tb", '') }, qr/tab/;
    $writer->close;
    fails_like sub { mx->recordio->MXIndexedRecordIO("$folder/no/a.idx", $paths[1], 'w') },
        qr/cannot write/;
    my $edited = file_of('edited.idx', "\xEF\xBB\xBF5\t0\r\n1\t16\r\n\r\n3\t32");
    for my $index ($paths[0], $edited) {
        my $reader = mx->recordio->MXIndexedRecordIO($index, $paths[1], 'r');
        is_deeply [$reader->keys, map { $reader->read_idx($_) } 3, 5],
            [[5, 1, 3], 'record 3', 'record 5'];
        fails_like sub { $reader->read_idx(2) }, qr/has no key 2/;
    }
    my $damaged = file_of('damaged.idx', "1\t0\nx");
    fails_like sub { mx->recordio->MXIndexedRecordIO($damaged, $paths[1], 'r') }, qr/line 2/;
};

subtest headers => sub {
    my @cases = (
        { flag => 0, label => 3,        id => 7, id2 => 0 },
        { flag => 2, label => [1, 0.5], id => 0, id2 => 9 },
    );
    is_deeply [mx->recordio->unpack(mx->recordio->pack($_, 'bytes'))], [$_, 'bytes'] for @cases;
    fails_like sub { mx->recordio->unpack('short') },                qr/5 bytes/;
    fails_like sub { mx->recordio->unpack(pack 'V x20', 9) },        qr/claims 9 labels/;
    fails_like sub { mx->recordio->pack({ label => 'cat' }, '') },   qr/a label is 'cat'/;
};

# Red, green and blue over black, grey and white.
my $pixels =
    [[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[0, 0, 0], [128, 128, 128], [255, 255, 255]]];

sub png () {
    require Compress::Zlib;
    my $rows  = join '', map { pack 'C*', 0, map { @$_ } @$_ } @$pixels;
    my $chunk = sub ($kind, $bytes) {
        pack 'N a* N', length $bytes, "$kind$bytes", Compress::Zlib::crc32("$kind$bytes");
    };
    return "\x89PNG\r\n\x1a\n" . $chunk->(IHDR => pack 'N2 C5', 3, 2, 8, 2, 0, 0, 0)
        . $chunk->(IDAT => Compress::Zlib::compress($rows)) . $chunk->(IEND => '');
}

subtest images => sub {
    my $image = mx->image->imread(file_of('flag.png', png));
    is $image->dtype, 'uint8';
    is_array $image, $pixels;
    is_array mx->image->imdecode(png, to_rgb => 0), $image->flip(2);
    is_deeply mx->image->imdecode(png, 0)->shape, [2, 3, 1];
    is_array mx->image->imresize($image, 6, 2, interp => 0), $image->repeat(2, axis => 1);
    is_deeply mx->image->copyMakeBorder($image, 1, 0, 0, 2)->shape, [3, 5, 3];
    fails_like sub { mx->image->imdecode('no image') },     qr/image/;
    fails_like sub { mx->image->imread("$folder/absent") }, qr/absent/;
};

subtest 'ImageRecordIter reads what Perl packs' => sub {
    my $writer = mx->recordio->MXRecordIO("$folder/images.rec", 'w');
    $writer->write(mx->recordio->pack({ label => 4 }, png));
    $writer->close;
    my $batch = mx->io->ImageRecordIter(
        { path_imgrec => "$folder/images.rec", data_shape => [3, 2, 3], batch_size => 1 })->next;
    is_array [$batch->data->[0]->transpose([0, 2, 3, 1]), $batch->label->[0]], [[$pixels], [4]];
};

done_testing;
