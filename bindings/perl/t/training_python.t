use v5.36;
use experimental qw(for_list);

# Initializers, schedules, optimizers and metrics, against the Python package.

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp;
use JSON::PP;
use Test::More;
use TestArrays;

use AI::MXNet        qw(mx nd);
use AI::MXNet::Files qw(read_bytes write_bytes);

plan skip_all => 'there is no python3 that imports mxnet' if !has_python;

my @INITIALIZERS = (
    [Zero => {}], [One => {}], [Constant => { value => [1, 2, 3, 4] }],
    [Uniform => {}], [Uniform => { scale => 2 }], [Normal => {}], [Normal => { sigma => 3 }],
    [Xavier => {}], [Xavier => { rnd_type => 'gaussian', factor_type => 'in', magnitude => 2 }],
    [Xavier => { factor_type => 'out' }], [MSRAPrelu => {}], [MSRAPrelu => { slope => 1 }],
    [Bilinear => {}], [LSTMBias => { forget_bias => 2 }],
);

my @SCHEDULES = map {
    my ($name, $own) = @$_;
    map { [$name, { %$own, %$_ }] } {}, { base_lr => 2, warmup_steps => 4, warmup_begin_lr => 1 },
        { warmup_steps => 3, warmup_begin_lr => 0.005, warmup_mode => 'constant' };
} (
    [FactorScheduler      => { step       => 3,          factor => 0.5, stop_factor_lr => 0.001 }],
    [MultiFactorScheduler => { step       => [2, 7, 11], factor => 0.1 }],
    [PolyScheduler        => { max_update => 12,         pwr    => 3 }],
    [CosineScheduler      => { max_update => 12,         final_lr => 0.001 }],
);

my @OPTIMIZERS = map {
    my ($name, $own) = @$_;
    map { [$name, { %$own, %$_ }] } {},
        { learning_rate => 0.2, wd => 0.1, rescale_grad => 0.5, clip_gradient => 0.3,
          begin_num_update => 2 };
} (
    (map { [$_ => {}] } qw(SGD NAG Signum Adam AdaGrad AdaDelta RMSProp Ftrl FTML Adamax Nadam)),
    (map { [$_ => { momentum => 0.8 }] } qw(SGD NAG)),
    (map { [Signum => { momentum => $_, wd_lh => 0.2 }] } 0, 0.5),
    (map { [$_ => { beta1 => 0.5, beta2 => 0.7, epsilon => 0.1 }] } qw(Adam FTML Nadam)),
    [Adamax   => { beta1          => 0.5, beta2 => 0.7 }],
    [Nadam    => { schedule_decay => 0.5 }],
    [AdaGrad  => { eps            => 0.5 }],
    [AdaDelta => { rho            => 0.5, epsilon => 0.1 }],
    [RMSProp  => { gamma1         => 0.5, epsilon => 0.1, clip_weights => 0.6 }],
    [RMSProp  => { centered       => 1,   gamma2  => 0.5 }],
    [Ftrl     => { lamda1         => 0.2, beta    => 2 }],
);

# The name, the arguments, and which arrays are the labels and the predictions.
my @METRICS = (
    (map { [$_ => {}, qw(classes scores)] } qw(acc ce nll_loss loss)),
    [acc        => {},                        qw(classes bits)],
    [acc        => { axis => -1 },            qw(grid grid_scores)],
    [top_k_acc  => { top_k => 2 },            qw(classes scores)],
    [top_k_acc  => { top_k => 9 },            qw(classes scores)],
    [top_k_acc  => { top_k => 2 },            qw(classes bits)],
    [perplexity => { ignore_label => undef }, qw(classes scores)],
    [perplexity => { ignore_label => 1 },     qw(grid grid_scores)],
    (map { [f1       => { average => $_ }, qw(bits pairs)] } qw(macro micro)),
    (map { [pearsonr => { average => $_ }, qw(far pairs)] } qw(macro micro)),
    (map { ([$_ => {}, qw(far pairs)], [$_ => {}, qw(classes column)]) } qw(mae mse rmse)),
);

mx->random->seed(1);
my %arrays = map { ("weight$_" => nd->random->normal(shape => [3, 2])) } 0, 1;
for my $batch (0 .. 3) {
    my %batch = (
        (map { ("grad${_}_" => nd->random->normal(shape => [3, 2])) } 0, 1),
        classes     => nd->random->randint(0, 4, shape => 12)->astype('float32'),
        bits        => nd->random->randint(0, 2, shape => 12)->astype('float32'),
        grid        => nd->random->randint(0, 4, shape => [3, 5])->astype('float32'),
        scores      => nd->random->normal(shape => [12, 4])->softmax,
        grid_scores => nd->random->normal(shape => [3, 5, 4])->softmax,
        pairs       => nd->random->normal(shape => [12, 2]),
        far         => nd->random->normal(1e6, 1, shape => [12, 2]),
        column      => nd->random->normal(shape => [12, 1]),
    );
    $arrays{"$_$batch"} = $batch{$_} for keys %batch;
}

my $folder = File::Temp->newdir;
nd->save("$folder/arrays", \%arrays);
write_bytes("$folder/cases", encode_json([
    [map { my ($name, $args) = @$_; [$name, $args, mx->init->$name($args)->dumps] } @INITIALIZERS],
    \@SCHEDULES, \@OPTIMIZERS, \@METRICS,
]));
python(<<'PYTHON', $folder);
import json, os, sys
import mxnet as mx

os.chdir(sys.argv[1])
initializers, schedules, optimizers, metrics = json.load(open("cases"))
arrays = mx.nd.load("arrays")

def fill(name, args, from_perl):
    init, array = getattr(mx.init, name)(**args), mx.nd.empty((8, 2, 3, 4))
    assert mx.init.create(from_perl) == init, from_perl
    mx.random.seed(5)
    init(mx.init.InitDesc("weight"), array)
    return init.dumps(), array.asnumpy().tolist()

def rates(name, args):
    return list(map(getattr(mx.lr_scheduler, name)(**args), range(16)))

def steps(name, args):
    optimizer = mx.optimizer.create(name, param_idx2name={0: "a_weight", 1: "a_bias"}, **args)
    optimizer.set_lr_mult({"a_bias": 2})
    updater = mx.optimizer.get_updater(optimizer)
    weights = [arrays[f"weight{i}"].copy() for i in (0, 1)]
    for step in range(4):
        for i, weight in enumerate(weights):
            updater(i, arrays[f"grad{i}_{step}"], weight)
    return [weight.asnumpy().tolist() for weight in weights]

def measure(name, args, labels, preds):
    metric = mx.metric.create(name, **args)
    for batch in range(4):
        if batch == 2:
            metric.reset_local()
        metric.update([arrays[f"{labels}{batch}"]], [arrays[f"{preds}{batch}"]])
    return *metric.get(), metric.get_global()[1]

jobs = (fill, initializers), (rates, schedules), (steps, optimizers), (measure, metrics)
with open("results", "w") as file:
    json.dump([[job(*case) for case in cases] for job, cases in jobs], file)
PYTHON
my ($fills, $rates, $steps, $measures) = decode_json(read_bytes("$folder/results"))->@*;

sub title ($name, $args) { return "$name " . JSON::PP->new->canonical->encode($args) }

for my ($name, $args) (map { @$_ } @INITIALIZERS) {
    my ($json, $expected) = (shift @$fills)->@*;
    for my $init (mx->init->$name($args), mx->init->create($json)) {
        mx->random->seed(5);
        $init->call('weight', my $array = nd->empty([8, 2, 3, 4]));
        is_close $array, $expected, title($name, $args);
    }
}

for my ($name, $args) (map { @$_ } @SCHEDULES) {
    my $schedule = mx->lr_scheduler->$name($args);
    is_close [map { $schedule->($_) } 0 .. 15], shift @$rates, title($name, $args), 1e-12;
}

# Halfway, a second optimizer takes over from the saved states.
for my ($name, $args) (map { @$_ } @OPTIMIZERS) {
    my @weights = map { $arrays{"weight$_"}->copy } 0, 1;
    my ($updater, $successor) = map {
        mx->opt->get_updater(mx->opt->create($name, %$args,
            param_idx2name => { 0 => 'a_weight', 1 => 'a_bias' }, lr_mult => { a_bias => 2 }));
    } 1, 2;
    for my $step (0 .. 3) {
        $successor->set_states($updater->get_states) if $step == 2;
        ($step < 2 ? $updater : $successor)->($_, $arrays{"grad${_}_$step"}, $weights[$_]) for 0, 1;
    }
    is_close \@weights, shift @$steps, title($name, $args);
}

for my ($name, $args, $labels, $preds) (map { @$_ } @METRICS) {
    my $metric = mx->metric->create($name, %$args);
    for my $batch (0 .. 3) {
        $metric->reset_local if $batch == 2;
        $metric->update([$arrays{"$labels$batch"}], [$arrays{"$preds$batch"}]);
    }
    my ($expected_name, @expected) = (shift @$measures)->@*;
    is $metric->name, $expected_name, "the name of $name";
    is_close [($metric->get)[1], ($metric->get_global)[1]], \@expected,
        title($name, $args) . " of $preds", 1e-8;
}

done_testing;
