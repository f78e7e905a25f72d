use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd);

sub pulled ($store, $key) {
    $store->pull($key, out => my $out = nd->zeros(2));
    return $out;
}

sub store_of (@keys) {
    my $store = mx->kv->create('local');
    $store->init(\@keys, [map { nd->ones(2) } @keys]);
    return $store;
}

subtest 'a push sums the devices and replaces the value' => sub {
    my $store = store_of(3, 'out');
    is_deeply [$store->type, $store->rank, $store->num_workers], ['local', 0, 1];
    $store->push(3, [map { nd->full(2, $_, ctx => mx->cpu($_)) } 1 .. 3]);
    is_array [pulled($store, '3'), pulled($store, 'out')], [[6, 6], [1, 1]];
    my @copies = map { nd->full(2, $_) } 1, 2;
    $store->pushpull(['out'], [\@copies]);
    is_array \@copies, [[3, 3], [3, 3]];
    my $matrix = nd->zeros([2, 2]);
    $store->pull(3, $matrix->slice('X', 0));
    is_array $matrix, [[6, 0], [6, 0]];
};

subtest 'each store has its own updater, which may use another store' => sub {
    my ($outer, $inner) = (store_of('a', 'b'), store_of('log'));
    my @keys;
    $inner->set_updater(sub ($, $sum, $stored) { $stored += $sum });
    $outer->set_updater(sub ($key, $sum, $stored) {
        push @keys, $key;
        $inner->push(log => $sum);
        $stored -= $sum / 2;
    });
    $outer->push([qw(a b)], [[nd->ones(2), nd->ones(2)], nd->ones(2)]);
    is_deeply \@keys, [qw(a b)];
    is_array [pulled($outer, 'a'), pulled($outer, 'b'), pulled($inner, 'log')],
        [[0, 0], [0.5, 0.5], [4, 4]];
};

subtest 'an exception in an updater reaches the caller as it is' => sub {
    my ($store, $exception, $calls) = (store_of('a', 'b'), { code => 7 }, 0);
    $store->set_updater(sub (@) { $calls++; die $exception });
    eval { $store->push([qw(a b)], [nd->ones(2), nd->ones(2)]) };
    is $@,     $exception;
    is $calls, 1;
    $store->set_updater(sub ($, $, $stored) { $stored += nd->ones(3) });
    fails_like sub { $store->push(a => nd->ones(2)) }, qr/broadcast/;
    $store->set_updater(sub ($, $sum, $stored) { $stored += $sum });
    $store->push(a => nd->ones(2));
    is_array pulled($store, 'a'), [2, 2], 'and the store goes on';
};

subtest 'an optimizer, and its states' => sub {
    my $path = tempdir(CLEANUP => 1) . '/states';
    my @stores = map { store_of(0) } 1, 2;
    fails_like sub { $stores[0]->save_optimizer_states($path) }, qr/call set_optimizer/;
    $_->set_optimizer(mx->opt->create('sgd', learning_rate => 0.5, momentum => 0.5)) for @stores;
    $stores[0]->push(0, nd->ones(2));
    $stores[0]->save_optimizer_states($path);
    $stores[1]->load_optimizer_states($path);
    $stores[1]->push(0, nd->ones(2));
    is_array [map { pulled($_, 0) } @stores], [[0.5, 0.5], [0.25, 0.25]];
};

subtest 'some rows' => sub {
    my $store = mx->kv->create;
    $store->init(table => nd->array([[1], [2], [3]])->tostype('row_sparse'));
    my $rows = nd->sparse->zeros('row_sparse', [3, 1]);
    $store->row_sparse_pull('table', out => $rows, row_ids => nd->array([2, 0, 2]));
    is_array $rows, [[1], [0], [3]];
};

subtest mistakes => sub {
    my $store = store_of('a');
    fails_like sub { mx->kv->create('nonesuch') },      qr/nonesuch/;
    fails_like sub { $store->push(b => nd->ones(2)) },  qr/'b'/;
    fails_like sub { $store->push(a => nd->ones(3)) },  qr/shape/;
    fails_like sub { $store->push(a => 1) },            qr/the value of 'a' is 1/;
    fails_like sub { $store->push(['a'], nd->ones(2)) }, qr/list of as many values/;
    fails_like sub { $store->pull('a') },               qr/out is missing/;
};

done_testing;
