use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use PDL::Lite;
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd);

subtest 'dimensions are reversed, so rows stay rows' => sub {
    my $pdl = PDL->sequence(3, 2);
    my $x   = nd->array($pdl);
    is_deeply [$x->shape, $x->dtype], [[2, 3], 'float32'];
    is_array $x, [[0, 1, 2], [3, 4, 5]];
    is_deeply [$x->aspdl->dims], [3, 2];
    is_deeply $x->aspdl->unpdl, $pdl->unpdl;
};

subtest 'slices, scalars and empty ones' => sub {
    my $pdl = PDL->sequence(PDL::float(), 3, 2);
    is_array nd->array($pdl->xchg(0, 1)),     [[0, 3], [1, 4], [2, 5]];
    is_array nd->array($pdl->slice('-1:0:-2,(1)')), [5, 3];
    is_array nd->array(PDL->pdl(7)),          [7];
    is_array nd->array([$pdl->slice(':,(0)'), $pdl->slice(':,(0)')]), [[0, 1, 2], [0, 1, 2]];
    is_deeply nd->array(PDL->zeroes(0, 2))->shape, [2, 0];
    is_deeply [nd->zeros([2, 0])->aspdl->dims], [0, 2];
};

subtest 'both directions copy' => sub {
    my $pdl = PDL->ones(PDL::float(), 2);
    my $x   = nd->array($pdl);
    my ($first, $second) = ($x->aspdl, $x->aspdl);
    $pdl   += 1;
    $first += 2;
    is_array [$x, $second->unpdl], [[1, 1], [1, 1]];
};

subtest dtypes => sub {
    my %type = qw(float32 float float64 double float16 float bfloat16 float uint8 byte int8 sbyte
        int32 long int64 longlong bool byte);
    for my $dtype (sort keys %type) {
        my $pdl = nd->array(PDL->pdl([0, 1]), dtype => $dtype)->aspdl;
        is_deeply ['' . $pdl->type, $pdl->unpdl], [$type{$dtype}, [0, 1]], $dtype;
    }
    my $large = nd->array([9007199254740993], dtype => 'int64')->aspdl;
    is_array nd->array($large, dtype => 'int64'), [9007199254740993];
    is_array nd->array(PDL->pdl([0.5, 256]), dtype => 'bool'), [1, 1];
};

subtest operands => sub {
    my $x = nd->ones([2]);
    is_array $x + PDL->pdl([1, 2]), [2, 3];
    is_array $x * PDL->pdl([1, 2])->sum, [3, 3];
    $x .= PDL->pdl([4, 5]);
    is_array $x, [4, 5];
};

subtest 'what an array cannot hold is refused' => sub {
    fails_like sub { nd->array(PDL->pdl([1, 2])->setbadat(0)) },    qr/bad values/;
    fails_like sub { nd->array(PDL->ones(PDL::cdouble(), 2)) },     qr/complex/;
    fails_like sub { nd->array(PDL->null) },                        qr/null/;
    fails_like sub { nd->array(PDL->pdl([-1]), dtype => 'uint8') }, qr/-1 does not fit in uint8/;
};

subtest 'NaN is no integer, and a bad value no number' => sub {
    my ($nan, $bad) = (PDL->pdl([1, 'nan', 2]), PDL->pdl(1)->setvaltobad(1));
    fails_like sub { nd->array($nan, dtype => 'int32') }, qr/NaN does not fit in int32/;
    fails_like sub { nd->ones(1) + $bad },                qr/bad value/;
    fails_like sub { nd->ones(1)->clip(0, $bad) },        qr/bad value/;
    fails_like sub { nd->array([$bad]) },                 qr/bad value/;
    is_array nd->ones(1)->clip(0, PDL->pdl([[0.5]])), [0.5];
};

done_testing;
