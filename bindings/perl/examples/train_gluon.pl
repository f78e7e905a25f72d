#!/usr/bin/env perl
use v5.36;

use FindBin;
use lib "$FindBin::RealBin/lib";

use AI::MXNet            qw(mx);
use AI::MXNet::Gluon     qw(gluon);
use AI::MXNet::Gluon::NN qw(nn);
use List::Util           qw(min);
use TrainerCommand       qw(run_trainer);

sub network () {
    my $net = nn->HybridSequential;
    $net->name_scope(sub {
        $net->add(
            nn->Conv2D(16, kernel_size => 4, strides => 2, padding => 1, use_bias => 0),
            nn->BatchNorm,
            nn->Activation('relu'),
            nn->MaxPool2D,
            nn->Dense(128, activation => 'relu'),
            nn->Dense(10),
        );
    });
    return $net;
}

sub loader ($folder, $is_training, $batch_size) {
    my $images = gluon->data->vision->FashionMNIST(root => $folder, train => $is_training);
    return gluon->data->DataLoader($images, batch_size => $batch_size, shuffle => $is_training);
}

# Images with their channel first and values from 0 to 1, and their labels.
sub prepared ($batch) {
    my ($images, $labels) = @$batch;
    return mx->nd->image->to_tensor($images), $labels;
}

sub train (%option) {
    mx->random->seed($option{seed});
    my $training = loader($option{data}, 1, $option{'batch-size'});
    my $testing  = loader($option{data}, 0, 500);
    my $batches  = min $training->len, $option{'max-batches'} // ();

    my ($net, $loss) = (network, gluon->loss->SoftmaxCrossEntropyLoss);
    $net->initialize(mx->init->Xavier);
    $_->hybridize for $net, $loss;
    my $schedule = mx->lr_scheduler->CosineScheduler(
        max_update => $option{epochs} * $batches, base_lr => $option{lr});
    my $trainer = gluon->Trainer($net->collect_params, 'adam',
        { learning_rate => $option{lr}, lr_scheduler => $schedule });

    for my $epoch (1 .. $option{epochs}) {
        my $total = 0;
        $training->reset;
        for (1 .. $batches) {
            my ($images, $labels) = prepared($training->next);
            my $losses = mx->autograd->record(sub { $loss->($net->($images), $labels) });
            $losses->backward;
            $trainer->step($images->len);
            $total += $losses->mean->asscalar;
        }
        printf "epoch %d: loss %.4f\n", $epoch, $total / $batches;
    }
    $net->export(path => $option{output}) if defined $option{output};

    my $accuracy = mx->metric->Accuracy;
    while (my $batch = <$testing>) {
        my ($images, $labels) = prepared($batch);
        $accuracy->update($labels, $net->($images));
    }
    return $accuracy->get_name_value->{accuracy};
}

run_trainer(\&train, epochs => 2, 'batch-size' => 128, lr => 0.004);

__END__

=head1 NAME

train_gluon.pl - trains a small convolutional network on Fashion-MNIST, with Gluon

=head1 SYNOPSIS

    train_gluon.pl [OPTIONS]

    --data FOLDER     the four idx files, gzipped or not (/usr/share/datasets/fashion-mnist)
    --epochs N        passes over the training set (2)
    --batch-size N    examples in each step (128)
    --lr X            Adam's first learning rate, which falls to 0 along a cosine (0.004)
    --seed N          for the first weights and the order of the examples (0)
    --max-batches N   stop each epoch early
    --output PREFIX   write PREFIX-symbol.json and PREFIX-0000.params
    --help            print this

=cut
