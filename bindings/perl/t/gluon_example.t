use v5.36;

use FindBin;
use lib "$FindBin::Bin/lib";

use File::Temp qw(tempdir);
use Test::More;
use TestArrays;

use AI::MXNet        qw(mx nd);
use AI::MXNet::Gluon qw(gluon);

my $program = "$FindBin::Bin/../examples/train_gluon.pl";
my $data    = '/usr/share/datasets/fashion-mnist';
my $folder  = tempdir(CLEANUP => 1);

my ($status, $text) = run_perl($program, '--data', $folder);
is $status, 1 << 8;
like $text, qr/\Atrain_gluon: found neither train-images/, 'a folder without the files';

SKIP: {
    skip 'Fashion-MNIST is not installed', 3 if !-d $data;

    ($status, $text) = run_perl($program, '--output', "$folder/net");
    is $status, 0 or diag $text;
    my ($accuracy) = $text =~ /^test accuracy: (\S+)\n\z/m;
    cmp_ok $accuracy, '>=', 0.85;

    my $net = gluon->SymbolBlock->imports(
        "$folder/net-symbol.json", 'data', "$folder/net-0000.params");
    my $metric = mx->metric->Accuracy;
    for my $batch (gluon->data->DataLoader(gluon->data->vision->FashionMNIST($data, 0), 500)->@*) {
        $metric->update($batch->[1], $net->(nd->image->to_tensor($batch->[0])));
    }
    is sprintf('%.4f', ($metric->get)[1]), $accuracy, 'the saved model is the one that was scored';
}

done_testing;
