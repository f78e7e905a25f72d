use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd);

my $dense = [[1, 0, 2], [0, 0, 0], [0, 3, 0]];

sub csr () { return nd->sparse->csr_matrix([[1, 2, 3], [0, 2, 1], [0, 2, 2, 3]]) }

subtest csr => sub {
    my $x = csr;
    isa_ok $x, 'AI::MXNet::NDArray::CSR';
    is_array $x, $dense;
    is_array [$x->data, $x->indices, $x->indptr], [[1, 2, 3], [0, 2, 1], [0, 2, 2, 3]];
    is_array nd->sparse->csr_matrix(nd->array($dense))->indices, [0, 2, 1];
    is_array nd->sparse->dot($x, nd->ones([3, 1])), [[3], [0], [3]];
    is_array $x->slice([1, 2]), [@$dense[1, 2]];
    is $_->stype, 'csr' for $x * 2, $x + $x, $x->copy, $x->astype('float64'), $x->at(0);
    is +($x + 1)->stype, 'default';
};

subtest row_sparse => sub {
    my $x = nd->sparse->row_sparse_array([[[1, 2], [3, 4]], [0, 2]], shape => [4, 2]);
    is_array $x, [[1, 2], [0, 0], [3, 4], [0, 0]];
    is_array $x->retain(nd->array([2]))->data, [[3, 4]];
    $x += $x;
    is_array [$x->data, $x->indices], [[[2, 4], [6, 8]], [0, 2]];
    $x .= [[0, 0], [5, 6], [0, 0], [0, 0]];
    is_array $x->indices, [1];
    is_array nd->sparse->zeros('row_sparse', [2, 1]), [[0], [0]];
    is_array nd->sparse->row_sparse_array([[], []], shape => [1, 2]), [[0, 0]];
};

subtest 'files keep the storage type' => sub {
    my $path = tempdir(CLEANUP => 1) . '/sparse.params';
    nd->save($path, [csr, csr->tostype('default')->tostype('row_sparse')]);
    my $loaded = nd->load($path);
    is_deeply [map { $_->stype } @$loaded], [qw(csr row_sparse)];
    is_array $loaded, [$dense, $dense];
};

subtest 'a gradient may be sparse' => sub {
    my $table = nd->ones([4, 2]);
    $table->attach_grad(stype => 'row_sparse');
    mx->autograd->record(sub { nd->Embedding(nd->array([3, 3]), $table, 4, 2, sparse_grad => 1) })
        ->backward;
    is_array [$table->grad->indices, $table->grad->data], [[3], [[2, 2]]];
};

subtest mistakes => sub {
    fails_like sub { nd->sparse->csr_matrix([[1], [5], [0, 1]], shape => [1, 2]) }, qr/5/;
    fails_like sub { nd->sparse->csr_matrix([[1], [0.5], [0, 1]]) }, qr/0.5; expected an integer/;
    fails_like sub { nd->sparse->csr_matrix([[1], [0]]) },           qr/data, indices, indptr/;
    fails_like sub { nd->sparse->zeros('coo', [1, 1]) },             qr/stype is 'coo'/;
    fails_like sub { csr->at(0) .= [[1, 1, 1]] },                    qr/only be set whole/;
};

done_testing;
