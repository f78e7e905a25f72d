#!/usr/bin/env perl
use v5.36;

use FindBin;
use lib "$FindBin::RealBin/lib";

use AI::MXNet qw(mx);
use IO::Uncompress::Gunzip;
use List::Util     qw(first min);
use TrainerCommand qw(run_trainer);

# The files of the set `train` or `t10k`, as MNISTIter takes them, and its number of examples.
sub data_set ($folder, $set) {
    my %files = (
        image => "$folder/$set-images-idx3-ubyte",
        label => "$folder/$set-labels-idx1-ubyte",
    );
    for my $path (values %files) {
        $path = (first { -f } "$path.gz", $path) // die "there is no $path.gz; see --data\n";
    }
    my $labels = IO::Uncompress::Gunzip->new($files{label}) or die "cannot read $files{label}\n";
    my $header;
    my $count = $labels->read($header, 8) == 8 && unpack 'x4 N', $header;
    return \%files, $count || die "$files{label} holds no labels\n";
}

sub network () {
    my $net = mx->sym->Variable('data');
    for my $width (256, 128) {
        $net = mx->sym->FullyConnected($net, num_hidden => $width, no_bias => 1);
        $net = mx->sym->BatchNorm($net, fix_gamma => 0)->relu;
    }
    $net = mx->sym->FullyConnected($net, num_hidden => 10);
    return mx->sym->SoftmaxOutput($net, name => 'softmax');
}

sub train (%option) {
    my ($train_files, $train_count) = data_set($option{data}, 'train');
    my ($test_files,  $test_count)  = data_set($option{data}, 't10k');
    mx->random->seed($option{seed});

    my $train = mx->io->MNISTIter(
        { %$train_files, batch_size => $option{'batch-size'}, seed => $option{seed}, silent => 1 });
    my $batches = min int($train_count / $option{'batch-size'}), $option{'max-batches'} // ();

    # MNISTIter drops a last batch that is not full, so this size leaves none.
    my $test_size = first { $test_count % $_ == 0 } reverse 1 .. 500;
    my $test =
        mx->io->MNISTIter({ %$test_files, batch_size => $test_size, shuffle => 0, silent => 1 });

    my $schedule = mx->lr_scheduler->CosineScheduler(
        max_update => $option{epochs} * $batches, base_lr => $option{lr});
    my $module = mx->mod->Module(symbol => network);
    $module->fit(
        mx->io->ResizeIter($train, $batches),
        num_epoch          => $option{epochs},
        initializer        => mx->init->Xavier,
        optimizer          => 'adam',
        optimizer_params   => { learning_rate => $option{lr}, lr_scheduler => $schedule },
        batch_end_callback => mx->callback->Speedometer($option{'batch-size'}, 200),
    );
    $module->save_checkpoint($option{output}, 0) if defined $option{output};
    return $module->score($test, 'acc')->{accuracy};
}

run_trainer(\&train, epochs => 2, 'batch-size' => 128, lr => 0.002);

__END__

=head1 NAME

train_fashion_mnist.pl - trains a multilayer perceptron on Fashion-MNIST

=head1 SYNOPSIS

    train_fashion_mnist.pl [OPTIONS]

    --data FOLDER     the four idx files, gzipped or not (/usr/share/datasets/fashion-mnist)
    --epochs N        passes over the training set (2)
    --batch-size N    examples in each step (128)
    --lr X            Adam's first learning rate, which falls to 0 along a cosine (0.002)
    --seed N          for the first weights and the order of the examples (0)
    --max-batches N   stop each epoch early
    --output PREFIX   write PREFIX-symbol.json and PREFIX-0000.params
    --help            print this

=cut
