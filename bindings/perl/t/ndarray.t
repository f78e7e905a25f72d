use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use Storable   qw(dclone);
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd);

sub matrix () { return nd->array([[1, 2, 3], [4, 5, 6]]) }

subtest 'an array describes itself' => sub {
    my $x = matrix;
    is_deeply [$x->shape, $x->size, $x->ndim, $x->len], [[2, 3], 6, 2, 2];
    is_deeply [$x->dtype, $x->stype], ['float32', 'default'];
    ok $x->context == mx->cpu && $x->context != mx->cpu(1);
    is "$x", '<AI::MXNet::NDArray 2x3 @cpu(0)>';
};

subtest 'making arrays' => sub {
    is_array nd->zeros([1, 2]), [[0, 0]];
    is_array nd->ones(2), [1, 1];
    is_array nd->full([2], 7, dtype => 'int8'), [7, 7];
    is_array nd->arange(3), [0, 1, 2];
    is_array nd->arange(1, 6, 2, repeat => 2), [1, 1, 3, 3, 5, 5];
    is_array nd->arange(stop => 2), [0, 1];
    is_array nd->linspace(0, 1, 3), [0, 0.5, 1];
    is_array nd->eye(2, 3, k => 1), [[0, 1, 0], [0, 0, 1]];
    is_array nd->array(5), [5];
    is_array nd->array([nd->ones(2), [2, 3]]), [[1, 1], [2, 3]];
    is_deeply nd->array([[], []])->shape, [2, 0];
    is_array nd->zeros([2, 0]), [[], []];
    is nd->array(nd->ones(1, dtype => 'int32'))->dtype, 'int32';
    is nd->zeros({ shape => [1], dtype => 'uint8' })->dtype, 'uint8';
};

subtest 'bad values are refused' => sub {
    fails_like sub { nd->array([[1, 2], [3]]) },         qr/uneven: axis 1 has 2 items/;
    fails_like sub { nd->array([1, [2]]) },              qr/hold \[2\]; expected a number/;
    fails_like sub { nd->array([1, 'two']) },            qr/hold 'two'/;
    fails_like sub { nd->array([1, undef]) },            qr/hold undef/;
    fails_like sub { nd->array([256], dtype => 'uint8') }, qr/256 does not fit in uint8/;
    fails_like sub { nd->array([2**63], dtype => 'int64') }, qr/does not fit in int64/;
    fails_like sub { nd->zeros([2], dtype => 'float') }, qr/dtype is 'float'; expected one of/;
    my $out = nd->ones([2], dtype => 'int8');
    fails_like sub { nd->zeros([2], dtype => 'int32', out => $out) }, qr/but out is int8/;
    fails_like sub { nd->zeros([2], ctx => mx->cpu(1), out => $out) }, qr/but out is on cpu\(0\)/;
    fails_like sub { nd->zeros([2], stype => 'row_sparse', out => $out) }, qr/but out is default/;
    is_array nd->zeros([2], ctx => mx->cpu, out => $out), [0, 0];
    fails_like sub { nd->zeros([2], dtpe => 'int8') },   qr/zeros: there is no argument 'dtpe'/;
    fails_like sub { nd->zeros([2], { dtpe => 1 }) },    qr/no argument 'dtpe'/;
    fails_like sub { nd->zeros([2.5]) },                 qr/2.5; expected an integer/;
    fails_like sub { nd->zeros([-2]) },                  qr/-2/;
    fails_like sub { nd->zeros },                        qr/shape is missing/;
    fails_like sub { nd->zeros([2], ctx => 0) },         qr/expected a context/;
    fails_like sub { nd->zeros([2], shape => [2]) },     qr/shape is given twice/;
};

subtest 'every dtype keeps its extremes' => sub {
    my %values = (
        float32 => [-0.5, 2**127], float64 => [0.1, 1e300], float16 => [-0.5, 65504],
        bfloat16 => [-0.5, 2**100], uint8 => [0, 255], int8 => [-128, 127], bool => [0, 1],
        int32 => [-2147483648, 2147483647], int64 => [-9223372036854775808, 9223372036854775807],
    );
    for my $dtype (sort keys %values) {
        my $x = nd->array($values{$dtype}, dtype => $dtype);
        is $x->dtype, $dtype;
        is_array $x, $values{$dtype}, $dtype;
    }
    is_array nd->array([0.5, 0, -3], dtype => 'bool'), [1, 0, 1];
};

subtest arithmetic => sub {
    my ($x, $row) = (nd->array([[1, 2], [4, 8]]), nd->array([2, 4]));
    is_array $x + $row,    [[3,  6],  [6, 12]];
    is_array $x - [1, 2],  [[0,  0],  [3, 6]];
    is_array [1, 2] - $x,  [[0,  0],  [-3, -6]];
    is_array 10 - $x,      [[9,  8],  [6, 2]];
    is_array $x * 2,       [[2,  4],  [8, 16]];
    is_array 8 / $x,       [[8,  4],  [2, 1]];
    is_array $x / $row,    [[0.5, 0.5], [2, 2]];
    is_array $x % 3,       [[1,  2],  [1, 2]];
    is_array 7 % $x,       [[0,  1],  [3, 7]];
    is_close $x**2,        [[1,  4],  [16, 64]];
    is_close 2**$row,      [4, 16];
    is_array -$row,        [-2, -4];
    is_array abs(-$row),   [2, 4];
    is_array int($row / 3), [0, 1];
    is_close sqrt($row),   [sqrt 2, 2];
    is_array nd->maximum(3, $row), [3, 4];
    is_array nd->minimum($x, $row), [[1, 2], [2, 4]];
    is_array nd->subtract(1, $row), [-1, -3];
    is_array $row->logical_and([0, 1]), [0, 1];
    cmp_ok +(nd->zeros(1, dtype => 'float64') + (0.1 + 0.2))->asscalar, '==', 0.1 + 0.2,
        'a number keeps all its digits';
    fails_like sub { $x + 'one' }, qr/one/;
    fails_like sub { $x + undef }, qr/None|undef/;
};

subtest comparison => sub {
    my $x = nd->array([1, 2, 3]);
    is_array [$x == 2, $x != 2, $x < 2, $x <= 2, $x > 2, $x >= 2],
        [[0, 1, 0], [1, 0, 1], [1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 1]];
    is_array [2 < $x, 2 >= $x, $x > $x->flip(0)], [[0, 0, 1], [1, 1, 0], [0, 0, 1]];
    ok $x->sum == 6;
    ok !($x->sum > 6);
    is sprintf('%.1f', $x->mean), '2.0';
    fails_like sub { $x == 2 ? 1 : 0 }, qr/neither true nor false/;
    fails_like sub { $x->asscalar },    qr/shape \[3\] is not a scalar/;
};

subtest 'assignments change the array itself' => sub {
    my $x     = nd->ones([2, 2]);
    my $alias = $x;
    $x += 3;
    $x *= nd->array([1, 2]);
    $x -= 2;
    $x /= 2;
    $x++;
    is_array $alias, [[2, 4], [2, 4]];
    $x .= 7;
    is_array $alias, [[7, 7], [7, 7]];
    $x .= [[1], [2]];
    is_array $alias, [[1, 1], [2, 2]];
    $x .= nd->array([3, 4], ctx => mx->cpu(1), dtype => 'int32');
    is_array $alias, [[3, 4], [3, 4]];
    fails_like sub { $x .= [1, 2, 3] }, qr/shape \[3\] to one of shape \[2, 2\]/;
    my $text = 'x is ';
    $text .= $x;
    is $text, 'x is <AI::MXNet::NDArray 2x2 @cpu(0)>';
};

subtest 'copies and contexts' => sub {
    my $x    = matrix;
    my $copy = $x->copy;
    $copy .= 0;
    is_array $x, matrix;
    is $x->as_in_context(mx->cpu(1))->context, 'cpu(1)';
    is $x->as_in_context(mx->cpu)->handle,     $x->handle;
    is $x->astype('float32', copy => 0)->handle, $x->handle;
    is_array +($x / 2)->astype('int32'), [[0, 1, 1], [2, 2, 3]];
    is_array $x->T, [[1, 4], [2, 5], [3, 6]];
    my @made = mx->cpu(2)->scope(sub { nd->ones(1), nd->arange(2), nd->random->uniform });
    is_deeply [map { '' . $_->context } @made, nd->ones(1)], [('cpu(2)') x 3, 'cpu(0)'];
    fails_like sub { mx->Context('tpu') }, qr/device_type is 'tpu'/;
    fails_like sub { nd->ones(1, ctx => mx->gpu(mx->num_gpus)) }, qr/gpu/i;
};

subtest files => sub {
    my $path = tempdir(CLEANUP => 1) . '/arrays.params';
    nd->save($path, { "caf\N{U+e9}" => matrix, b => nd->ones(1, dtype => 'int8') });
    my $loaded = nd->load($path);
    is_array $loaded->{"caf\N{U+e9}"}, matrix;
    is $loaded->{b}->dtype, 'int8';
    nd->save($path, [matrix, nd->ones(1)], names => [qw(z a)]);
    is_array nd->load($path)->{z}, matrix;
    fails_like sub { nd->save($path, [matrix], names => []) }, qr/a name for each/;
    nd->save($path, [matrix, nd->ones(1)]);
    fails_like sub { nd->save($path, [1]) }, qr/an array to save is 1/;
    my $bytes = do { open my $file, '<:raw', $path or die $!; local $/; <$file> };
    is_array nd->load_frombuffer($bytes), [matrix, [1]];
    fails_like sub { nd->load_frombuffer(substr $bytes, 0, 40) }, qr/./;
    fails_like sub { nd->load("$path.missing") }, qr/arrays\.params\.missing/;
    fails_like sub { nd->load("$path\0") },       qr/null character/;

    my $original = { x => matrix };
    my $clone    = dclone $original;
    $original->{x} .= 0;
    is_array $clone->{x}, matrix, 'Storable copies the values';
};

subtest 'booleans are 0 and 1' => sub {
    require JSON::PP;
    for my $booleans ([!!0, !!1], [JSON::PP::false(), JSON::PP::true()]) {
        my ($no, $yes) = @$booleans;
        is_array [nd->array($booleans), nd->array([$booleans])], [[0, 1], [[0, 1]]];
        is_array [nd->ones(1) * $no, nd->full(1, $no), nd->ones(1)->set($no)], [[0], [0], [0]];
        is_deeply [map { matrix->sum(axis => 0, keepdims => $_)->ndim } $no, $yes], [1, 2];
    }
    fails_like sub { nd->array(['']) }, qr/the values hold ''/;
};

subtest 'the largest float32 survives being printed' => sub {
    my $largest = 2**128 - 2**104;
    my @values  = nd->array([3.4028235e38, '-3.40282346638529e38', 3.4028236e38])->asarray->@*;
    ok $values[0] == $largest && $values[1] == -$largest && $values[2] == 'inf';
};

subtest 'reading an array that is too large for memory is an exception' => sub {
    my $x = nd->zeros([2**45]);    # As large as the address space.
    fails_like sub { $x->asarray }, qr/out of memory/;
};

done_testing;
