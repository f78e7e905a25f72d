use v5.36;
use experimental qw(for_list);

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp;
use IO::Compress::Gzip qw(gzip);
use PDL::Lite;
use Test::More;
use TestArrays;

use AI::MXNet        qw(mx nd);
use AI::MXNet::Files qw(write_bytes);
use AI::MXNet::Gluon qw(gluon);

my $data = gluon->data;
my @rows = map { [$_, -$_] } 0 .. 4;

sub batches (@args) { return [$data->DataLoader(@args)->@*] }

subtest 'every kind of column gives the same batches' => sub {
    my @expected = ([[@rows[0 .. 2]], [5, 6, 7]], [[@rows[3, 4]], [8, 9]]);
    for my $convert (sub ($list) { $list }, sub ($list) { nd->array($list) }, \&PDL::Core::pdl) {
        my $dataset = $data->ArrayDataset(map { $convert->($_) } \@rows, [5 .. 9]);
        is_array $dataset->at(-1), [[4, -4], 9];
        is_array batches($dataset,                                      3), \@expected;
        is_array batches($dataset->transform(sub (@fields) { @fields }), 3), \@expected;
        is_array batches($data->ArrayDataset($convert->(\@rows)), 5), [\@rows], 'one column';
        fails_like sub { $dataset->at(5) }, qr/no sample 5 among 5/;
        fails_like sub { batches($dataset, 2, sampler => $data->SequentialSampler(6)) },
            qr/no sample 5 among 5/;
    }
};

subtest 'derived data sets' => sub {
    my $numbers = $data->ArrayDataset(nd->arange(5));
    for my ($dataset, $expected) (
        $numbers->filter(sub ($n) { $n % 2 })                      => [1, 3],
        $numbers->take(2)                                          => [0, 1],
        $numbers->take(9)->shard(2, 1)                             => [3, 4],
        $numbers->sample($data->SequentialSampler(2, start => 1)) => [1, 2],
    ) {
        is_array batches($dataset, 9), [$expected];
    }
    my $calls = 0;
    my $eager = $data->SimpleDataset(\@rows)
        ->transform_first(sub ($n) { $calls++; 2 * $n }, lazy => 0);
    is_deeply [$eager->at(3), $calls], [[6, -3], 5];
    is_deeply batches($numbers, 3, batchify_fn => sub ($samples) { "@$samples" }), ['0 1 2', '3 4'];
};

subtest 'the last batch, over two passes' => sub {
    for my ($mode, $expected) (
        keep     => '01 2 01 2',
        discard  => '01 01',
        rollover => '01 20 12',
    ) {
        my $loader = $data->DataLoader($data->ArrayDataset([0 .. 2]), 2, last_batch => $mode);
        my ($count, @seen) = (0);
        for (1, 2) {
            $count += $loader->len;
            while (my $batch = <$loader>) { push @seen, join '', $batch->asarray->@* }
        }
        is_deeply ["@seen", $count], [$expected, 0 + @seen], $mode;
    }
};

subtest 'shuffling follows the seed' => sub {
    my $loader = $data->DataLoader($data->ArrayDataset(nd->arange(50)), 50, shuffle => 1);
    my @orders = map { mx->random->seed(4) if $_; $loader->[0]->asarray } 1, 0, 1;
    is_deeply [sort { $a <=> $b } $orders[0]->@*], [0 .. 49];
    isnt "$orders[1]->@*", "$orders[0]->@*";
    is_deeply $orders[2], $orders[0];
};

subtest 'IDX files' => sub {
    my $root   = File::Temp->newdir;
    my $images = pack 'N4 C*', 0x803, 2, 1, 2, 1, 2, 3, 255;
    my $load   = sub (@args) { $data->vision->FashionMNIST(root => "$root", train => 0, @args) };
    fails_like sub { $load->() }, qr/found neither t10k-images-idx3-ubyte.gz nor/;

    gzip \$images, \my $packed;
    write_bytes("$root/t10k-images-idx3-ubyte.gz", $packed);
    write_bytes("$root/t10k-labels.idx1-ubyte", pack 'N2 C*', 0x801, 2, 7, 9);
    my $batch = batches($load->(), 2)->[0];
    is_array $batch, [[[[[1], [2]]], [[[3], [255]]]], [7, 9]];
    is_deeply [map { $_->dtype } @$batch], [qw(uint8 int32)];
    is $load->(transform => sub ($, $label) { $label + 1 })->at(1), 10;

    for my ($bytes, $pattern) (
        substr($packed, 0, -9)               => qr/cannot unpack/,
        substr($images, 0, -1)               => qr/has 3 values, but its header promises 4/,
        '<html>'                             => qr/is not an IDX file/,
        pack('N4 C', 0x803, 1, 1, 1, 0) => qr/1 t10k images but 2 labels/,
    ) {
        write_bytes("$root/t10k-images-idx3-ubyte.gz", $bytes);
        fails_like sub { $load->() }, $pattern;
    }
};

subtest 'bad arguments' => sub {
    my $ragged = $data->SimpleDataset([map { nd->ones([$_]) } 1, 2]);
    for my ($code, $pattern) (
        sub { $data->ArrayDataset([1], [1, 2]) }       => qr/the lengths \[1, 2\]/,
        sub { batches($ragged) }                       => qr/needs batch_size or batch_sampler/,
        sub { batches($ragged, 0) }                    => qr/batch_size is 0/,
        sub { batches($ragged, 2) }                    => qr/the shapes \[1\] and \[2\]/,
        sub { batches($ragged, 1, num_workers => 2) } => qr/no argument 'num_workers'/,
        sub { batches($ragged, 1, shuffle => 1, sampler => $data->RandomSampler(2)) }
            => qr/only one/,
    ) {
        fails_like $code, $pattern;
    }
};

done_testing;
