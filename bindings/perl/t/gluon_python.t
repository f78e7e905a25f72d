use v5.36;

# Every layer and loss against the Python package: names, values, gradients and files.

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp;
use JSON::PP;
use Test::More;
use TestArrays;

use AI::MXNet        qw(mx nd);
use AI::MXNet::Files qw(read_bytes write_bytes);
use AI::MXNet::Gluon qw(gluon);

plan skip_all => 'there is no python3 that imports mxnet' if !has_python;
mx->random->seed(2);

sub normal (@shape)          { return nd->random->normal(shape => \@shape) }
sub shares (@shape)          { return normal(@shape)->softmax }
sub classes ($count, @shape) { return nd->random->randint(0, $count, \@shape)->astype('float32') }

sub window_cases ($rank) {
    my ($x, $last) = (normal(2, 4, (5) x $rank), ('NWC', 'NHWC', 'NDHWC')[$rank - 1]);
    my %plain = (channels => 2, kernel_size => 2);
    my %rich  = (channels => 6, kernel_size => [(3, 2, 1)[0 .. $rank - 1]], strides => 2,
        padding => [(1, 0, 0)[0 .. $rank - 1]], groups => 2, activation => 'tanh', use_bias => 0);
    my %pool = (pool_size => 3, strides => 2, padding => 1, ceil_mode => 1);
    return (
        (map { [$_ => \%plain, $x] } "Conv${rank}D", "Conv${rank}DTranspose"),
        ["Conv${rank}D"          => { %rich,  dilation       => 2, in_channels => 4 }, $x],
        ["Conv${rank}DTranspose" => { %rich,  output_padding => 1 }, $x],
        ["Conv${rank}D"          => { %plain, layout         => $last }, $x],
        (map { ["${_}Pool${rank}D" => {}, $x] } qw(Max Avg GlobalMax GlobalAvg)),
        ["MaxPool${rank}D" => { %pool, layout            => $last }, $x],
        ["AvgPool${rank}D" => { %pool, count_include_pad => 0 },     $x],
    );
}

my ($x, $image) = (normal(3, 4, 2), normal(2, 4, 3, 3));
my @NN = (
    [Dense => { units => 3 }, $x],
    [Dense => { units => 3, activation => 'relu', use_bias => 0, flatten => 0 }, $x],
    [Embedding => { input_dim => 5, output_dim => 2 },                   classes(5, 2, 3)],
    [Embedding => { input_dim => 5, output_dim => 2, sparse_grad => 1 }, classes(5, 2, 3)],
    [Dropout   => { rate      => 0 },                                    $x],
    [Dropout   => { rate      => 0.5, axes => [1] },                     $x],
    (map { [Activation => { activation => $_ }, $x] } qw(relu sigmoid softrelu softsign tanh)),
    (map { [$_ => {}, $x] } qw(Flatten PReLU ELU SELU GELU Swish)),
    (map { [$_ => { alpha => 0.3 }, $x] } qw(LeakyReLU ELU)),
    [PReLU        => { in_channels => 4 },      $x],
    [Swish        => { beta        => 2 },      $x],
    [HybridLambda => { function    => 'tanh' }, $x],
    (map { [$_ => {}, $image] } qw(BatchNorm InstanceNorm LayerNorm GroupNorm ReflectionPad2D)),
    (map { [$_ => { axis => 2, epsilon => 0.1, center => 0, scale => 0 }, $image] }
            qw(BatchNorm InstanceNorm LayerNorm)),
    [BatchNorm       => { momentum   => 0.5, use_global_stats => 1 }, $image],
    [GroupNorm       => { num_groups => 2 },                          $image],
    [ReflectionPad2D => { padding    => 2 },                          $image],
    map { window_cases($_) } 1 .. 3,
);

my @RNN = (
    (map {
        ([$_ => { hidden_size => 3 }, $x],
         [$_ => { hidden_size => 2, num_layers => 2, bidirectional => 1, layout => 'NTC' }, $x])
    } qw(RNN GRU LSTM)),
    [RNN  => { hidden_size => 3, activation      => 'tanh' },                     $x],
    [LSTM => { hidden_size => 3, projection_size => 2 },                          $x],
    [LSTM => { hidden_size => 3, state_clip_min  => -0.1, state_clip_max => 0.1 }, $x],
    [GRU  => { hidden_size => 3, num_layers      => 2,    dropout        => 0.5 }, $x],
);

my ($pred, $other, $signs) = (normal(3, 4), normal(3, 4), normal(3, 4)->sign);
my ($weights, $positive_weights) = (nd->array([[0.5], [2], [3]]), shares(1, 4));
my @LOSSES = (
    (map {
        ([$_ => {}, $pred, $signs],
         [$_ => { weight => 3, batch_axis => 1 }, $pred, $signs, shares(3, 4)])
    } qw(L2Loss L1Loss HuberLoss HingeLoss SquaredHingeLoss LogisticLoss)),
    [HuberLoss      => { rho          => 0.5 },      $pred,        $other],
    [HingeLoss      => { margin       => 0.2 },      $pred,        $signs],
    [LogisticLoss   => { label_format => 'binary' }, $pred,        $signs > 0],
    [SigmoidBCELoss => {},                           $pred,        $signs > 0],
    (map {
        [SigmoidBCELoss => { from_sigmoid => $_ }, shares(3, 4), $signs > 0, $weights,
            $positive_weights]
    } 0, 1),
    [SoftmaxCELoss  => {},                           $pred,        classes(4, 3), $weights],
    [SoftmaxCELoss  => { axis => 0, from_logits => 1 }, $pred,     classes(3, 4)],
    [SoftmaxCELoss  => { sparse_label => 0 },        $pred,        shares(3, 4)],
    (map { [KLDivLoss => { from_logits => $_ }, $pred, shares(3, 4)] } 0, 1),
    [TripletLoss    => { margin => 4 },                         $pred,        $other, normal(3, 4)],
    [PoissonNLLLoss => {},                                      $pred,        classes(5, 3, 4)],
    [PoissonNLLLoss => { from_logits => 0, compute_full => 1 }, shares(3, 4), classes(5, 3, 4)],
    [CosineEmbeddingLoss => { margin => -0.5 }, $pred, $other, nd->array([1, -1, -1])],
    [CTCLoss => {}, normal(2, 5, 4), nd->array([[0, 2], [1, -1]])],
    [CTCLoss => { layout => 'TNC', label_layout => 'TN' }, normal(5, 2, 4), classes(3, 2, 2),
        nd->array([5, 4]), nd->array([2, 1])],
);

my @CASES = ((map { [nn => @$_] } @NN), (map { [rnn => @$_] } @RNN), map { [loss => @$_] } @LOSSES);

# The block is inside another, so that its names have a prefix and its paths a dot.
package Wrapper {
    use parent -norequire, 'AI::MXNet::Gluon::HybridBlock';

    sub signature ($) { return (make => undef) }
    sub BUILD ($self) { $self->name_scope(sub { $self->inner($self->{make}->()) }) }
    sub hybrid_forward ($self, $, @inputs) { return $self->inner->(@inputs) }
}

sub build ($space, $name, $args) {
    return mx->name->NameManager->scope(sub { Wrapper->new(sub { gluon->$space->$name($args) }) });
}

# One pass in training. The scale of each output differs, or a normalization's gradient would be 0.
sub train ($net, $first, @inputs) {
    ($first = $first->copy)->attach_grad;
    mx->random->seed(3);
    my $output = mx->autograd->record(sub { $net->($first, @inputs) });
    $output->backward(nd->arange(1, $output->size + 1)->cos->reshape($output->shape));
    my %results = (output => $output, input => $first->grad);
    for my $param ($net->collect_params->values->@*) {
        $results{ $param->name } = $param->grad_req eq 'null' ? $param->data : $param->grad;
    }
    return \%results;
}

sub are_close ($got, $expected, $name) {
    my @names = sort keys %$expected;
    return is_deeply [sort keys %$got], \@names, $name if "@names" ne join ' ', sort keys %$got;
    return is_close [@$got{@names}], [@$expected{@names}], "$name: @names";
}

my $folder = File::Temp->newdir;
for my $index (keys @CASES) {
    my ($space, $name, $args, @inputs) = $CASES[$index]->@*;
    my $net = build($space, $name, $args);
    $net->initialize;
    $net->hybridize;
    $net->(@inputs);
    $_->set_data(nd->random->uniform($_->name =~ /running_var/ ? 0.1 : -0.6, 0.6, $_->shape))
        for $net->collect_params->values->@*;
    $net->save_parameters("$folder/$index-perl.params");
    $net->export("$folder/$index-perl");
    nd->save("$folder/$index-inputs", \@inputs);
}
write_bytes("$folder/cases", encode_json([map { [@$_[0 .. 2]] } @CASES]));

python(<<'PYTHON', $folder);
import json, os, sys
import mxnet as mx
from mxnet import gluon

class Wrapper(gluon.HybridBlock):
    def __init__(self, make):
        super().__init__()
        with self.name_scope():
            self.inner = make()

    def hybrid_forward(self, F, *inputs):
        return self.inner(*inputs)

os.chdir(sys.argv[1])
for index, (space, name, args) in enumerate(json.load(open("cases"))):
    with mx.name.NameManager():
        net = Wrapper(lambda: getattr(getattr(gluon, space), name)(**args))
    net.load_parameters(f"{index}-perl.params")
    net.save_parameters(f"{index}-python.params")
    net.hybridize()
    inputs = mx.nd.load(f"{index}-inputs")
    names = ["data"] if len(inputs) == 1 else [f"data{i}" for i in range(len(inputs))]
    imported = gluon.SymbolBlock.imports(
        f"{index}-perl-symbol.json", names, f"{index}-perl-0000.params"
    )
    mx.nd.save(f"{index}-predicted", [net(*inputs), imported(*inputs)])
    net.export(f"{index}-python")

    inputs[0].attach_grad()
    mx.random.seed(3)
    with mx.autograd.record():
        output = net(*inputs)
    output.backward(mx.nd.arange(1, output.size + 1).cos().reshape(output.shape))
    results = {"output": output, "input": inputs[0].grad}
    for key, param in net.collect_params().items():
        results[key] = param.data() if param.grad_req == "null" else param.grad()
    mx.nd.save(f"{index}-trained", results)
PYTHON

sub nodes ($path) {
    my @nodes = decode_json(read_bytes("$path-symbol.json"))->{nodes}->@*;
    return [map { "$_->{op} $_->{name}" } @nodes];
}

for my $index (keys @CASES) {
    my ($space, $name, $args, @inputs) = $CASES[$index]->@*;
    my ($title, $path) = ("$name " . JSON::PP->new->canonical->encode($args), "$folder/$index");
    for my $is_hybrid (0, 1) {
        my $net = build($space, $name, $args);
        $net->load_parameters("$path-python.params");
        $net->hybridize($is_hybrid);
        are_close train($net, @inputs), nd->load("$path-trained"), "$title, hybrid: $is_hybrid";
    }
    my ($expected, $from_our_export) = nd->load("$path-predicted")->@*;
    my @names = @inputs == 1 ? 'data' : map { "data$_" } keys @inputs;
    my $imported = gluon->SymbolBlock->imports(
        "$path-python-symbol.json", \@names, "$path-python-0000.params");
    is_close [$imported->(@inputs), $from_our_export], [($expected) x 2], "$title, exported";
    is_deeply nodes("$path-perl"), nodes("$path-python"), "$title, its nodes" if $space ne 'loss';
}

done_testing;
