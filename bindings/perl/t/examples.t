use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use Test::More;
use TestArrays;

use AI::MXNet qw(mx nd);

my ($train, $predict) = map { "$FindBin::Bin/../examples/$_.pl" } qw(train_fashion_mnist predict);
my $folder = tempdir(CLEANUP => 1);
my @model  = map { "$folder/fashion-$_" } qw(symbol.json 0000.params);
my @arrays = map { "$folder/$_.params" } qw(input output);

subtest 'help, and clear errors' => sub {
    for my $case (
        [0, qr/--max-batches N/,           $train,   '--help'],
        [2, qr/--epochs must be more/,     $train,   '--epochs', 0],
        [2, qr/--lr must be finite/,       $train,   '--lr',     '1e999'],
        [1, qr/there is no \Q$folder\E/,   $train,   '--data',   $folder],
        [1, qr/--output: cannot write/,    $train,   '--output', "$folder/absent/model"],
        [2, qr/expected four files/,       $predict, @model],
        [1, qr/\Apredict: .*symbol\.json/, $predict, @model, @arrays],
    )
    {
        my ($expected, $pattern, @command) = @$case;
        my ($status, $text) = run_perl(@command);
        is $status, $expected << 8;
        like $text, $pattern;
    }
};

SKIP: {
    skip 'Fashion-MNIST is not installed', 3 if !-d '/usr/share/datasets/fashion-mnist';

    subtest 'the trainer reaches 85%' => sub {
        my ($status, $text) = run_perl($train, '--output', "$folder/fashion");
        is $status, 0 or diag $text;
        my ($accuracy) = $text =~ /^test accuracy: (\S+)\n\z/m;
        cmp_ok $accuracy, '>=', 0.85;
    };

    subtest 'ten thousand predictions leave memory flat' => sub {
        mx->random->seed(1);
        nd->save($arrays[0], { data => nd->random->uniform(shape => [2, 1, 28, 28]) });
        my ($status, $text) = run_perl($predict, @model, @arrays, '--repeat', 10000);
        is $status, 0 or diag $text;
        my ($warm, $final) =
            $text =~ /^resident memory: (\d+) KiB after 1000 predictions, (\d+) KiB after 10000$/m;
        ok $warm;
        cmp_ok $final - $warm, '<', 256, 'KiB of growth, which is under 30 bytes a prediction';
    };

    subtest 'Python gets the same outputs from that model' => sub {
        plan skip_all => 'python3 has no mxnet' if !has_python;
        my $expected = python(<<~'END', "$folder/fashion", $arrays[0]);
            import sys, mxnet as mx
            module = mx.mod.Module.load(sys.argv[1], 0)
            data = mx.nd.load(sys.argv[2])["data"]
            module.bind([("data", data.shape)], [("softmax_label", (2,))], for_training=False)
            print(*module.predict(data).asnumpy().flat)
            END
        is_close nd->load($arrays[1])->{softmax_output}->reshape(-1), [split ' ', $expected];
    };
}

done_testing;
