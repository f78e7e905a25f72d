package AI::MXNet::Metric::Composite;

# Several metrics that are updated together.

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(as_list integer_of);
use AI::MXNet::Error     qw(fail);

use parent -norequire, 'AI::MXNet::Metric';

sub signature ($) { return (metrics => []) }

sub BUILD ($self) {
    $self->{metrics} = [map { AI::MXNet::Metric->create($_) } as_list($self->{metrics})];
    return;
}

sub add ($self, $metric) {
    push $self->{metrics}->@*, AI::MXNet::Metric->create($metric);
    return;
}

sub get_metric ($self, $index) {
    return $self->{metrics}[integer_of('the index', $index)]
        // fail("there is no metric $index among " . $self->{metrics}->@*);
}

sub _each ($self, $method, @args) {
    $_->$method(@args) for $self->{metrics}->@*;
    return;
}

sub update ($self, $labels, $preds) { return $self->_each(update => $labels, $preds) }
sub reset ($self)                   { return $self->_each('reset') }
sub reset_local ($self)             { return $self->_each('reset_local') }

sub _only ($names, $arrays) {
    return $names ? { $arrays->%{ grep { exists $arrays->{$_} } @$names } } : $arrays;
}

sub update_dict ($self, $labels, $preds) {
    return $self->_each(
        update_dict => _only($self->{label_names}, $labels), _only($self->{output_names}, $preds));
}

sub _joined ($self, $method) {
    my (@names, @values);
    for my ($name, $value) (map { $_->$method } $self->{metrics}->@*) {
        push @names,  as_list($name);
        push @values, as_list($value);
    }
    return \@names, \@values;
}

sub get ($self)        { return $self->_joined('get') }
sub get_global ($self) { return $self->_joined('get_global') }

1;
