use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use Config;
use File::Temp qw(tempdir);
use Storable   qw(dclone);
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd sym);

sub resident_kib () {
    open my $status, '<', '/proc/self/status' or die $!;
    return (map { /^VmRSS:\s*(\d+)/ } <$status>)[0];
}

subtest 'a native error is an object with its message and the place of the call' => sub {
    eval { nd->dot(nd->ones([2, 3]), nd->ones([2, 3])) };
    my ($error, $line) = ($@, __LINE__ - 1);
    isa_ok $error, 'AI::MXNet::Error';
    like $error->message, qr/\Adot: .*3/;
    is "$error", $error->message . ' at ' . __FILE__ . " line $line.\n";
};

subtest 'a failure among the values comes with reading them' => sub {
    my $failed = nd->take(nd->ones(2), nd->array([5]), mode => 'raise') + 1;
    fails_like sub { $failed->asarray }, qr/take/;
    is_array nd->ones(1) + 1, [2];
};

subtest 'a missing library is named' => sub {
    local $ENV{MXNET_LIBRARY_PATH} = '/nonexistent/libmxnet.so';
    my ($status, $text) = run_perl('-e', 'use AI::MXNet');
    isnt $status, 0;
    like $text, qr{cannot load the library: /nonexistent/libmxnet\.so.*MXNET_LIBRARY_PATH};
};

subtest 'freeing leaves an exception alone' => sub {
    eval { my $x = sym->var('x')->simple_bind(shapes => { x => [1] }); die "mine\n" };
    is $@, "mine\n";
    fails_like sub { dclone(mx->kv->create) }, qr/Storable cannot copy/;
};

subtest 'memory stays flat' => sub {
    my $store = mx->kv->create;
    $store->init(key => nd->zeros(4));
    $store->set_updater(sub ($, $sum, $stored) { $stored .= $sum });
    my $name  = 'x' x 1000;
    my $round = sub () {
        my $x = nd->array([[(1) x 4], [(2) x 4]]);
        $x->attach_grad;
        mx->autograd->record(sub { $x->slice('X', 0)->sum })->backward;
        $store->push(key => $x->grad->at(0));
        sym->var($name)->relu(name => $name)->infer_shape($name => [1]);
        eval { $x->sum($name => 1) };
        $x->asarray;
    };
    $round->() for 1 .. 200;
    my $before = resident_kib;
    $round->() for 1 .. 1500;
    cmp_ok resident_kib() - $before, '<', 300, 'KiB of growth, where one name a round is 1500';
};

subtest 'a forked process computes, and leaves its parent whole' => sub {
    my $folder = tempdir(CLEANUP => 1);
    open my $csv, '>', "$folder/rows.csv" or die $!;
    print {$csv} "$_\n" for 1 .. 100;
    close $csv;
    my $rows =
        mx->io->CSVIter(data_csv => "$folder/rows.csv", data_shape => [1], batch_size => 1);
    my $writer = mx->recordio->MXRecordIO("$folder/a.rec", 'w');
    $writer->write('once');
    my $x = nd->ones([200, 200]);
    my $y = $x->dot($x);
    ok in_child(sub { undef $rows; ($y->dot($x))->max == 40000 }), 'the child';
    ok in_child(sub { !eval { $writer->write('twice'); 1 } && $@ =~ /another process/ });
    ok $y->max == 200;
    is scalar(() = <$rows>), 100;
    $writer->close;
    my $reader = mx->recordio->MXRecordIO("$folder/a.rec", 'r');
    is_deeply [$reader->read, $reader->read], ['once', undef];
};

subtest 'objects may live until the end, with work pending' => sub {
    my $path = tempdir(CLEANUP => 1) . '/late.rec';
    is_deeply [run_perl('-e', <<~'END', $path)], [3 << 8, ''];
        use v5.36;
        use AI::MXNet qw(mx);
        our $all = { x => mx->nd->ones([300, 300]), store => mx->kv->create };
        $all->{cycle}    = $all;
        $all->{executor} = mx->sym->var('x')->relu->bind(args => [$all->{x}]);
        $all->{writer}   = mx->recordio->MXRecordIO($ARGV[0], 'w');
        $all->{writer}->write('kept');
        $all->{store}->set_updater(sub (@) { $all });
        $all->{y} = $all->{x}->dot($all->{x}) for 1 .. 20;
        mx->autograd->record(sub { exit 3 });
        END
    is mx->recordio->MXRecordIO($path, 'r')->read, 'kept';
};

subtest 'a thread makes its own arrays, and frees none of its parent' => sub {
    plan skip_all => 'this Perl has no threads' if !$Config{useithreads};
    is_deeply [run_perl('-e', <<~'END')], [0, '3 6 3'];
        use threads;
        use AI::MXNet qw(mx);
        sub pushed {
            my ($store, $sum) = (mx->kv->create);
            $store->init(0, $_[0]);
            $store->set_updater(sub { $sum = $_[1]->sum->asscalar });
            $store->push(0, $_[0]);
            return $sum;
        }
        my $x = mx->nd->ones(3);
        print join ' ', pushed($x), threads->create(sub { pushed(mx->nd->full(3, 2)) })->join,
            pushed($x);
        END
};

done_testing;
