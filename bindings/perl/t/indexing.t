use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use List::Util qw(product);
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd);

sub matrix () { return nd->arange(12)->reshape(3, 4) }

subtest reading => sub {
    my $x = matrix;
    is_array $x->at(1),     [4, 5, 6, 7];
    is_array $x->at(-1, 2), [10];
    is_array $x->slice([1, 2]), [[4, 5, 6, 7], [8, 9, 10, 11]];
    is_array $x->slice('X', 1), [1, 5, 9];
    is_array $x->slice(0, [-1, 0, -1]), [3, 2, 1, 0];
    is_deeply $x->slice([2, 1])->shape, [0, 4];
    is_array [map { $_->sum } @$x], [[6], [22], [38]];
    is_array $x->slice(begin => [0, 1], end => [1, undef]), [[1, 2, 3]], 'the operator';
    is_array nd->slice($x, [2], [3]), [[8, 9, 10, 11]];
    fails_like sub { $x->at(3) },             qr/index 3 is out of range on axis 0/;
    fails_like sub { $x->slice(0, [0, 4]) },  qr/index 4 is out of range on axis 1/;
    fails_like sub { $x->at(0, 0, 0) },       qr/too many indices/;
    fails_like sub { $x->at(0.5) },           qr/expected an integer/;
    fails_like sub { $x->slice([0, 1, 0]) },  qr/the step is 0/;
    fails_like sub { $x->slice([0]) },        qr/expected \[first, last\]/;
};

subtest writing => sub {
    my $x = nd->zeros([2, 3]);
    $x->at(0) .= 1;
    $x->slice('X', 2) .= [5, 6];
    $x->slice('X', [0, 1]) += 2;
    $x->slice('X', 1)->at(1) .= 9;
    is_array $x, [[3, 3, 5], [2, 9, 6]];
    nd->negative($x->slice('X', 1), out => $x->slice('X', 0));
    is_array $x, [[-3, 3, 5], [-9, 9, 6]];
};

subtest 'reshape gives a view' => sub {
    my $x = matrix;
    is_deeply [map { $_->shape } $x->reshape([2, -1]), $x->reshape(shape => [0, 2, 2])],
        [[2, 6], [3, 2, 2]];
    $x->reshape(-1)->at(5) .= -1;
    is $x->at(1, 1)->asscalar, -1;
    is_deeply nd->reshape($x, [12])->shape, [12];
    fails_like sub { $x->reshape(5) }, qr/5/;
};

# Each index with the positions that it takes.
sub random_index ($size) {
    my ($first, $last, $kind) = (int rand $size, int rand $size, int rand 3);
    return 'X',            [0 .. $size - 1] if $kind == 0;
    return $first - $size, [$first]         if $kind == 1;
    my $step = (1 + int rand 2) * ($last <=> $first || 1);
    return [$first, $last, $step], [map { $first + $_ * $step } 0 .. ($last - $first) / $step];
}

subtest 'random parts are read and written where plain loops say' => sub {
    srand 1;
    for (1 .. 60) {
        my @shape = map { 1 + int rand 4 } 0 .. int rand 3;
        my ($offsets, @indices) = ([0]);
        for my $size (@shape) {
            my ($index, $positions) = random_index($size);
            push @indices, $index;
            $offsets = [map { my $outer = $_; map { $outer * $size + $_ } @$positions } @$offsets];
        }
        my @expected = 0 .. product(@shape) - 1;
        $_ += 100 for @expected[@$offsets];
        my $x    = nd->arange(product @shape)->reshape(\@shape);
        my $read = $x->slice(@indices)->reshape(-1)->asarray;
        $x->slice(@indices) += 100;
        is_array [$read, $x->reshape(-1)], [$offsets, \@expected];
    }
};

done_testing;
