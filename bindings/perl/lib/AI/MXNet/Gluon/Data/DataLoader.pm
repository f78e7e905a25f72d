package AI::MXNet::Gluon::Data::DataLoader;

# Goes through a data set in batches.

use v5.36;

use List::Util qw(any uniq zip);

use AI::MXNet::Arguments qw(REQUIRED code_of);
use AI::MXNet::Error     qw(fail shown);
use AI::MXNet::Gluon::Data::Sampler;
use AI::MXNet::NDArray;

use parent 'AI::MXNet::Configurable';

use overload
    '<>'     => sub ($self, @) { wantarray ? $self->_rest : $self->next },
    '@{}'    => sub ($self, @) { $self->reset; [$self->_rest] },
    fallback => 1;

use constant { DATA => 'AI::MXNet::Gluon::Data', ND => 'AI::MXNet::NDArray' };

sub signature ($) {
    return (
        dataset    => REQUIRED, batch_size    => undef, shuffle     => 0, sampler => undef,
        last_batch => '',       batch_sampler => undef, batchify_fn => undef,
    );
}

sub BUILD ($self) {
    my ($dataset, $size, $shuffles, $sampler, $last_batch) =
        @$self{qw(dataset batch_size shuffle sampler last_batch)};
    fail("the data set is ${\ shown($dataset)}; expected an AI::MXNet::Gluon::Data::Dataset")
        if !($dataset isa AI::MXNet::Gluon::Data::Dataset);
    code_of(batchify_fn => $self->{batchify_fn}) if defined $self->{batchify_fn};
    if (defined $self->{batch_sampler}) {
        fail('batch_sampler replaces batch_size, shuffle, sampler and last_batch; leave those out')
            if defined $size || $shuffles || $sampler || $last_batch;
        return AI::MXNet::Gluon::Data::Sampler->_of(batch_sampler => $self->{batch_sampler});
    }
    fail('a DataLoader needs batch_size or batch_sampler')        if !defined $size;
    fail('shuffle and sampler both set the order; give only one') if $shuffles && $sampler;
    $sampler //= $shuffles ? DATA->RandomSampler($dataset->len)
                           : DATA->SequentialSampler($dataset->len);
    $self->{batch_sampler} = DATA->BatchSampler($sampler, $size, $last_batch || ());
    return;
}

sub len ($self) { return $self->{batch_sampler}->len }

sub reset ($self) {
    delete $self->{_pass};
    return;
}

sub next ($self) {
    my $indices = shift @{ $self->{_pass} //= [$self->{batch_sampler}->indices->@*] };
    if (!$indices) {
        $self->reset;
        return undef;
    }
    fail('cannot make a batch of no samples') if !@$indices;
    my ($dataset, $batchify) = @$self{qw(dataset batchify_fn)};
    my $batch = $batchify ? undef : $dataset->_batch($indices);
    return $batch // scalar(($batchify // \&_stacked)->([map { $dataset->at($_) } @$indices]));
}

sub _rest ($self) {
    my @batches;
    while (defined(my $batch = $self->next)) { push @batches, $batch }
    return @batches;
}

sub _stacked ($samples) {
    return _stacked_field(@$samples) if !any { ref eq 'ARRAY' } @$samples;
    my @counts = uniq map { ref eq 'ARRAY' ? scalar @$_ : 'no' } @$samples;
    fail("the samples of a batch have $counts[0] and $counts[1] fields") if @counts > 1;
    return [map { _stacked_field(@$_) } zip @$samples];
}

sub _stacked_field (@items) {
    return ND->array(\@items) if any { !($_ isa AI::MXNet::NDArray) } @items;
    my @shapes = uniq map { shown($_->shape) } @items;
    fail("the samples of a batch have the shapes $shapes[0] and $shapes[1]; make them alike, or "
        . 'give the loader a batchify_fn that pads them')
        if @shapes > 1;
    return ND->stack(@items);
}

1;
