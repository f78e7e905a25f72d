package AI::MXNet::ResizeIter;

# Another iterator's batches, in epochs of a given length.

use v5.36;

use AI::MXNet::Arguments qw(REQUIRED integer_of options);
use AI::MXNet::Error     qw(fail shown);

use parent 'AI::MXNet::DataIter';

sub new ($class, @args) {
    my %self   = options(\@args, data_iter => REQUIRED, size => REQUIRED, reset_internal => 1);
    my $source = $self{data_iter};
    fail("data_iter is ${\ shown($source)}; expected an iterator")
        if !($source isa AI::MXNet::DataIter);
    $self{$_}   = $source->$_ for qw(provide_data provide_label batch_size);
    $self{left} = integer_of('size', $self{size}, 0);
    return bless \%self, $class;
}

sub reset ($self) {
    $self->{left} = $self->{size};
    $self->{data_iter}->reset if $self->{reset_internal};
    return;
}

sub next ($self) {
    return undef if !$self->{left};
    my $source = $self->{data_iter};
    my $batch  = $source->next // do { $source->reset; $source->next };
    fail('the iterator has no batches') if !$batch;
    $self->{left}--;
    return $batch;
}

1;
