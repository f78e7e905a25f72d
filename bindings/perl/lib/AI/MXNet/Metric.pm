package AI::MXNet::Metric;

use v5.36;

use List::Util qw(mesh);

use AI::MXNet::Arguments qw(as_list);
use AI::MXNet::Classes   qw(add_constructors register_class registered_class short_name);
use AI::MXNet::Error     qw(fail);
use AI::MXNet::Metric::Composite;
use AI::MXNet::Metric::Measures;
use AI::MXNet::NDArray::Calls qw(array_handles);

use parent 'AI::MXNet::Configurable';

use constant NAN => 'nan' + 0;

my %ALIASES = (
    Accuracy              => ['acc'],
    Composite             => ['CompositeEvalMetric'],
    CrossEntropy          => ['ce'],
    NegativeLogLikelihood => ['nll_loss'],
    PearsonCorrelation    => ['pearsonr'],
    TopKAccuracy          => [qw(top_k_accuracy top_k_acc)],
    map { $_ => [] } qw(CustomMetric F1 Loss MAE MSE Perplexity RMSE),
);

add_constructors(__PACKAGE__, keys %ALIASES, [CompositeEvalMetric => __PACKAGE__ . '::Composite']);
__PACKAGE__->register(__PACKAGE__ . "::$_", $ALIASES{$_}->@*) for keys %ALIASES;

sub register ($, $class, @aliases) { return register_class(__PACKAGE__, $class, @aliases) }

sub create ($class, $source, @args) {
    if ($source isa AI::MXNet::Metric) {
        return @args ? fail('create: a finished metric takes no arguments') : $source;
    }
    return $class->CustomMetric($source, @args) if ref $source eq 'CODE';
    return $class->Composite([map { $class->create($_, @args) } @$source])
        if ref $source eq 'ARRAY';
    return registered_class(__PACKAGE__, 'the metric', $source)->new(@args);
}

sub _family_signature ($class) {
    return (name => lc short_name($class), output_names => undef, label_names => undef);
}

sub BUILD ($self) {
    for my $key (grep { defined $self->{$_} } qw(output_names label_names)) {
        fail("$self->{name}: $key must be a list of names") if ref $self->{$key} ne 'ARRAY';
    }
    @$self{qw(_local _global)} = ([], []);
    return;
}

sub name ($self) { return $self->{name} }

sub update ($self, @) { return fail(ref($self) . ' must define update') }

sub update_dict ($self, $labels, $preds) {
    return $self->update(
        $self->_pick(label_names => $labels), $self->_pick(output_names => $preds));
}

sub _pick ($self, $key, $arrays) {
    fail("$self->{name} needs $key to put several arrays in order")
        if !$self->{$key} && keys %$arrays > 1;
    my @names = $self->{$key} ? $self->{$key}->@* : keys %$arrays;
    return [map { $arrays->{$_} // fail("$self->{name}: there is no array '$_'") } @names];
}

# A list of [label, prediction].
sub _pairs ($self, $labels, $preds) {
    my @labels = as_list($labels);
    my @preds  = as_list($preds);
    array_handles('a label',      @labels);
    array_handles('a prediction', @preds);
    fail(sprintf '%s got %d labels for %d predictions', $self->{name}, 0 + @labels, 0 + @preds)
        if @labels != @preds;
    return map { [$labels[$_], $preds[$_]] } keys @labels;
}

sub accumulate ($self, @amounts) {
    for my $sums (@$self{qw(_local _global)}) {
        $sums->[$_] += $amounts[$_] for keys @amounts;
    }
    return;
}

# The metric, from the sums of what `accumulate` got.
sub _value ($, $total, $count) { return $count ? $total / $count : NAN }

sub reset ($self) {
    @$self{qw(_local _global)} = ([], []);
    return;
}

sub reset_local ($self) {
    $self->{_local} = [];
    return;
}

sub _result ($self, $sums) { return $self->{name}, @$sums ? $self->_value(@$sums) : NAN }

sub get ($self)        { return $self->_result($self->{_local}) }
sub get_global ($self) { return $self->_result($self->{_global}) }

sub _by_name (@result) { return { mesh map { [as_list($_)] } @result } }

sub get_name_value ($self)        { return _by_name($self->get) }
sub get_global_name_value ($self) { return _by_name($self->get_global) }

1;

__END__

=head1 NAME

AI::MXNet::Metric - how good predictions are, over many batches

=head1 SYNOPSIS

    my $metric = mx->metric->create('acc');
    $metric->update([$labels], [$scores]);
    my ($name, $value) = $metric->get;

=head1 METRICS

C<< mx->metric >> is this class. Each of these is a class method of it. All take C<name>, and the
lists C<output_names> and C<label_names> for C<update_dict>.

=over

=item Accuracy(axis => 1), or C<acc>

The share of right predictions. Those shaped like the labels are classes, and others are scores.

=item TopKAccuracy($top_k), or C<top_k_acc>

The share of labels that are among the highest scores of their row.

=item F1(average => 'macro')

The harmonic mean of precision and recall for class 1, from a score for each of two classes. It is
the mean of each update's, or if C<micro> that of all the data.

=item CrossEntropy(eps => 1e-12), or C<ce>; NegativeLogLikelihood, or C<nll_loss>

The mean of C<-log(p + eps)>, where C<p> is the probability predicted for the label.

=item Perplexity(ignore_label => undef, axis => -1)

C<exp(mean(-log(p)))>, without the labels that equal C<ignore_label>.

=item MAE, MSE, RMSE

Each batch's mean absolute, mean squared or root mean squared error, averaged over the batches.

=item PearsonCorrelation(average => 'macro'), or C<pearsonr>

The correlation of labels and predictions of one shape. C<average> is as for C<F1>.

=item Loss

The mean of the predictions. Labels play no part.

=item CustomMetric($feval, allow_extra_outputs => 0)

Averages what the code returns for a label and a prediction, which it gets as PDL ndarrays: a
batch's value, or a sum and a count. C<allow_extra_outputs> skips predictions that have no label.

=item Composite(\@metrics), or C<CompositeEvalMetric>

Several metrics at once. It has C<add($metric)> and C<get_metric($index)>, and its C<get> returns a
list of names and a list of values.

=back

=head1 CLASS METHODS

=head2 create

Makes a metric from a name, a code reference or a list of these, and passes on the other arguments.
It returns a finished one as it is.

=head2 register

Lets C<create> find a subclass by the last part of its name, and by any further names.

=head1 METHODS

=head2 update, update_dict

Add a batch: an array of labels and one of predictions, or a list of each; or a hash of each.

=head2 get, get_name_value, name

The name and the value, which is NaN before any batch; the same as a hash; and the name alone.

=head2 reset, reset_local, get_global, get_global_name_value

C<reset> forgets every batch. After C<reset_local>, only the global two still count them.

=head2 accumulate, BUILD

A L<subclass|AI::MXNet::Configurable> defines C<update>, which calls C<accumulate($total, $count)>.
Its value is the quotient of the two sums.

=cut
