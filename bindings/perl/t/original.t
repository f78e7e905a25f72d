use v5.36;

# Programs as users of the original AI::MXNet write them.

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use PDL::Lite;
use Test::More;
use TestArrays;

use AI::MXNet           qw(mx nd);
use AI::MXNet::AutoGrad qw(autograd);

my $prefix = tempdir(CLEANUP => 1) . '/model';

sub network () {
    my $data = mx->symbol->Variable('data');
    my $fc   = mx->symbol->FullyConnected(data => $data, name => 'fc', num_hidden => 2);
    return mx->symbol->SoftmaxOutput(data => $fc, name => 'softmax');
}

subtest 'classes go by their own names, and an initializer by its own' => sub {
    my $module = AI::MXNet::Module->new(symbol => network);
    $module->bind(data_shapes => [AI::MXNet::DataDesc->new(name => 'data', shape => [1, 3])]);
    fails_like sub { $module->init_params(initializer => {}) }, qr/the initializer is a reference/;
    $module->init_params(initializer => 'ones');
    $module->forward(AI::MXNet::DataBatch->new(data => [nd->ones([1, 3])]));
    is_array $module->get_outputs, [[[0.5, 0.5]]];
    $module->save_checkpoint($prefix, 1);
    my (undef, $args) = AI::MXNet::Module->load_checkpoint($prefix, 1);
    is_array $args->{fc_weight}, [[1, 1, 1], [1, 1, 1]];
    isa_ok AI::MXNet::NDArrayIter->new(data => PDL->ones(3, 4)), 'AI::MXNet::DataIter';
};

subtest 'a checkpoint predicts without label names' => sub {
    my $module = mx->mod->load($prefix, 1, label_names => undef);
    fails_like sub { $module->bind(data_shapes => [['data', [1, 3]]]) }, qr/lacks softmax_label/;
    $module->bind(data_shapes => [['data', [1, 3]]], for_training => 0);
    is_array $module->predict([[1, 2, 3]]), [[0.5, 0.5]];
};

subtest 'autograd is exported' => sub {
    my $x = nd->array([3]);
    $x->attach_grad;
    autograd->record(sub { $x * $x })->backward;
    is_array $x->grad, [6];
};

subtest 'a data set takes its arrays by name' => sub {
    my $data = mx->gluon->data;
    is_array $data->ArrayDataset(data => [1, 2], label => [3, 4])->at(1), [2, 4];
    is $data->ArrayDataset({ data => [1, 2] })->at(1), 2;
    fails_like sub { $data->ArrayDataset(data => [1], labels => [3]) }, qr/no argument 'labels'/;
};

subtest concatenate => sub {
    my @rows = map { nd->array([[$_]]) } 1, 2;
    is_array nd->concatenate(\@rows), [[1], [2]];
    is_array nd->concatenate(\@rows, axis => 1), [[1, 2]];
};

done_testing;
