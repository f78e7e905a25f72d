package AI::MXNet::Module;

use v5.36;
use experimental qw(for_list);

use AI::MXNet::Arguments qw(REQUIRED arguments as_list named_arguments options);
use AI::MXNet::Context;
use AI::MXNet::Error qw(caution fail shown);
use AI::MXNet::DataDesc;
use AI::MXNet::Initializer;
use AI::MXNet::Logging;
use AI::MXNet::Model;
use AI::MXNet::Module::ExecutorGroup;
use AI::MXNet::Types qw(same_shape);

use parent qw(AI::MXNet::Module::Loops AI::MXNet::Module::Updates);

sub Module ($class, @args) { return $class->new(@args) }

sub new ($class, @args) {
    my %given = options(\@args,
        symbol => REQUIRED, data_names => ['data'], label_names => ['softmax_label'],
        logger => 'AI::MXNet::Logging', context => undef, work_load_list => undef,
        fixed_param_names => undef,
    );
    my $symbol = $given{symbol};
    AI::MXNet::Symbol->_handles_of('symbol', $symbol);
    my %self = (
        %given{qw(symbol logger)},
        (map { $_ => [as_list($given{$_})] } qw(data_names label_names fixed_param_names)),
        contexts  => [map { AI::MXNet::Context->_of($_) } as_list($given{context} // [undef])],
        aux_names => $symbol->list_auxiliary_states,
    );
    $self{workload} = [as_list($given{work_load_list} // [(1) x $self{contexts}->@*])];
    fail('work_load_list needs a positive number for each of one or more contexts')
        if !$self{workload}->@* || $self{workload}->@* != $self{contexts}->@*
        || grep { !($_ > 0) } $self{workload}->@*;

    my @arguments   = $symbol->list_arguments->@*;
    my %is_argument = map { $_ => 1 } @arguments;
    for my $role (qw(data_names fixed_param_names)) {
        fail("$role has '$_', but the symbol's arguments are " . join ', ', @arguments)
            for grep { !$is_argument{$_} } $self{$role}->@*;
    }
    my %is_input = map { $_ => 1 } $self{data_names}->@*, $self{label_names}->@*;
    $self{param_names} = [grep { !$is_input{$_} } @arguments];
    for my $label (grep { !$is_argument{$_} } $self{label_names}->@*) {
        caution("label_names has '$label', which the symbol lacks; is '$_' meant?")
            for grep { /label\z/ } $self{param_names}->@*;
    }
    return bless \%self, $class;
}

sub load ($class, $prefix, $epoch, @args) {
    my $given        = named_arguments('load', @args);
    my $loads_states = delete $given->{load_optimizer_states};
    my ($symbol, @params) = AI::MXNet::Model->load_checkpoint($prefix, $epoch);
    my $self = $class->new($symbol, %$given);
    @$self{qw(loaded_params has_params)} = (\@params, 1);
    $self->{states_file} = AI::MXNet::Model->_epoch_path($prefix, $epoch, 'states')
        if $loads_states;
    return $self;
}

sub load_checkpoint ($, @args) { return AI::MXNet::Model->load_checkpoint(@args) }

sub symbol ($self)                { return $self->{symbol} }
sub logger ($self)                { return $self->{logger} }
sub data_names ($self)            { return [$self->{data_names}->@*] }
sub label_names ($self)           { return [$self->{label_names}->@*] }
sub output_names ($self)          { return $self->{symbol}->list_outputs }
sub binded ($self)                { return !!$self->{group} }
sub for_training ($self)          { return !!$self->{for_training} }
sub params_initialized ($self)    { return !!$self->{has_params} }
sub optimizer_initialized ($self) { return !!$self->{updater} }
sub data_shapes ($self)           { return [$self->_require('group')->{data}->@*] }
sub label_shapes ($self)          { return [$self->_require('group')->{labels}->@*] }

sub output_shapes ($self) {
    my $names   = $self->output_names;
    my %is_read = map { $_ => 1 } $self->{symbol}->list_arguments->@*;
    my @inputs  = grep { $is_read{ $_->name } } $self->data_shapes->@*, $self->{labels}->@*;
    my (undef, $shapes) =
        $self->{symbol}->infer_shape_partial({ map { $_->name => $_->shape } @inputs });
    return [map { [$names->[$_], $shapes->[$_]] } keys @$names];
}

# Dies unless the module has come as far as its `group`, its `params` or its `optimizer`.
sub _require ($self, $stage) {
    fail('the module is not bound; call bind first') if !$self->{group};
    fail('the parameters have no values; call init_params or set_params first')
        if $stage ne 'group' && !$self->{has_params};
    fail('the module has no optimizer; call init_optimizer first')
        if $stage eq 'optimizer' && !$self->{updater};
    return $self;
}

# Descriptions of the data or the labels. Their order is that of a batch's arrays.
sub _descriptions ($self, $role, $given) {
    my @descs = AI::MXNet::DataDesc->list_of("${role}_shapes", $given);
    my ($got, $wanted) =
        map { join ', ', sort @$_ } [map { $_->name } @descs], $self->{"${role}_names"};
    fail("${role}_shapes describes ($got), but ${role}_names has ($wanted)")
        if $got ne $wanted && ($role eq 'data' || @descs && $wanted ne '');
    return \@descs;
}

sub _grad_reqs ($self, $given) {
    return {} if !$given->{for_training};
    my ($usual, $exceptions) = ($given->{grad_req}, {});
    ($usual, $exceptions) = ('write', $usual) if ref $usual eq 'HASH';
    my %reqs = map { $_ => $usual } $self->{param_names}->@*,
        $given->{inputs_need_grad} ? $self->{data_names}->@* : ();
    delete @reqs{ $self->{fixed_param_names}->@* };
    my %is_argument = map { $_ => 1 } $self->{symbol}->list_arguments->@*;
    fail("grad_req has '$_', which the symbol lacks")
        for grep { !$is_argument{$_} } keys %$exceptions;
    return { %reqs, %$exceptions };
}

sub _new_group ($self, $inputs, $grad_req, $lender = undef) {
    return AI::MXNet::Module::ExecutorGroup->new($self->%{qw(symbol contexts workload param_names)},
        inputs => $inputs, grad_req => $grad_req, lender => $lender);
}

sub bind ($self, @args) {
    my %given = options(\@args,
        data_shapes      => REQUIRED, label_shapes => undef, for_training => 1,
        inputs_need_grad => 0,        force_rebind => 0,     grad_req     => 'write',
    );
    return $self->logger->warning('bind does nothing: the module is bound, and no force_rebind')
        if $self->{group} && !$given{force_rebind};
    fail('inputs_need_grad needs for_training')
        if $given{inputs_need_grad} && !$given{for_training};
    my ($data, $labels) = map { $self->_descriptions($_, $given{"${_}_shapes"}) } qw(data label);
    my $grad_req = $self->_grad_reqs(\%given);
    my $group    = $self->_new_group([@$data, @$labels], $grad_req);
    my %allows   = (allow_extra => 1, allow_missing_labels => !$given{for_training});
    $group->write($self->_chosen_params($self->get_params, %allows)) if $self->{has_params};
    delete $self->{loaded_params};
    %$self = (
        %$self, %given{qw(for_training inputs_need_grad)},
        group       => $group, data => $data, labels => $labels, bound_labels => $labels,
        grad_req    => $grad_req,
        accumulates => scalar grep { $_ eq 'add' } values %$grad_req,
    );
    return;
}

sub reshape ($self, @args) {
    my ($data, $labels) = arguments(\@args, data_shapes => REQUIRED, label_shapes => undef);
    $self->_require('group');
    $self->_reshape($self->_descriptions(data => $data), $self->_descriptions(label => $labels));
    $self->{bound_labels} = $self->{labels} if $self->{labels}->@*;
    return;
}

sub _reshape ($self, $data, $labels) {
    $self->{group} = $self->_new_group([@$data, @$labels], @$self{qw(grad_req group)});
    @$self{qw(data labels)} = ($data, $labels);
    return;
}

sub get_params ($self) {
    return map { +{%$_} } $self->{loaded_params}->@* if $self->{loaded_params};
    my $group = $self->_require('params')->{group};
    return $group->read(arg => $self->{param_names}), $group->read(aux => $self->{aux_names});
}

# Of two hashes, the values that the symbol has a use for, as the group's `write` takes them.
sub _chosen_params ($self, $args, $states, %allows) {
    my %chosen;
    for my ($kind, $given, $names) (
        arg => $args // {}, $self->{param_names}, aux => $states // {}, $self->{aux_names})
    {
        fail("${kind}_params is ${\ shown($given)}; expected a hash") if ref $given ne 'HASH';
        my %extra = %$given;
        $chosen{$kind} = { delete %extra{ grep { exists $extra{$_} } @$names } };
        my @missing = grep { !exists $given->{$_} } @$names;

        # A label that label_names leaves out passes for a parameter, which no checkpoint has.
        @missing = grep { !/label\z/ } @missing if $allows{allow_missing_labels};
        fail("${kind}_params lacks ${\ join ', ', @missing}, and allow_missing is off")
            if @missing && !$allows{allow_missing};
        fail("the symbol has no ${\ join ', ', sort keys %extra}, and allow_extra is off")
            if %extra && !$allows{allow_extra};
    }
    return %chosen;
}

sub _keeps_params ($self, $force_init) {
    return 0 if $force_init || !$self->{has_params};
    caution('the parameters keep the values that they have, because force_init is off');
    return 1;
}

sub init_params ($self, @args) {
    my %given = options(\@args,
        initializer   => AI::MXNet::Initializer->Uniform(scale => 0.01),
        arg_params    => undef, aux_params => undef,
        allow_missing => 0,     force_init => 0,     allow_extra => 0,
    );
    my ($group, $initializer) = ($self->_require('group')->{group}, $given{initializer});
    $initializer = AI::MXNet::Initializer->create($initializer) if defined $initializer;
    return if $self->_keeps_params($given{force_init});
    my $attrs = $self->{symbol}->attr_dict;
    my %params;
    for my ($kind, $names) (arg => $self->{param_names}, aux => $self->{aux_names}) {
        my $values = $given{"${kind}_params"};
        $params{$kind} = $values;
        next if !defined $initializer || defined $values && !$given{allow_missing};
        $params{$kind} = { named_arguments("${kind}_params", $values // ())->%* };
        for my $name (sort grep { !exists $params{$kind}{$_} } @$names) {
            my ($model) = $group->copies($kind, $name);
            my $array = $params{$kind}{$name} =
                AI::MXNet::NDArray->zeros($model->shape, AI::MXNet::Context->new, $model->dtype);
            $initializer->call(
                AI::MXNet::InitDesc->new(name => $name, attrs => $attrs->{$name} // {}), $array);
        }
    }
    return $self->set_params({
        arg_params => $params{arg} // {}, aux_params => $params{aux},
        %given{qw(allow_missing allow_extra)},
    });
}

sub set_params ($self, @args) {
    my ($args, $states, $allow_missing, $force_init, $allow_extra) = arguments(\@args,
        arg_params => REQUIRED, aux_params => {}, allow_missing => 0, force_init => 1,
        allow_extra => 0);
    $self->_require('group');
    return if $self->_keeps_params($force_init);
    $self->{group}->write($self->_chosen_params($args, $states,
        allow_missing => $allow_missing, allow_extra => $allow_extra));
    $self->{has_params} = 1;
    return;
}

sub save_params ($self, $path) { return AI::MXNet::Model->_write_params($path, $self->get_params) }
sub load_params ($self, $path) { return $self->set_params(AI::MXNet::Model->_read_params($path)) }

sub save_checkpoint ($self, $prefix, $epoch, @args) {
    my ($saves_states) = arguments(\@args, save_optimizer_states => 0);
    $self->_require('optimizer') if $saves_states;
    AI::MXNet::Model->save_checkpoint($prefix, $epoch, $self->{symbol}, $self->get_params);
    $self->save_optimizer_states(AI::MXNet::Model->_epoch_path($prefix, $epoch, 'states'))
        if $saves_states;
    return;
}

sub _fitted ($descs, $arrays) {
    return [map { $descs->[$_]->with_shape($arrays->[$_]->shape) } keys @$arrays];
}

sub forward ($self, $batch, @args) {
    my ($is_train) = arguments(\@args, is_train => $self->for_training ? 1 : 0);
    $self->_require('params');
    fail("the batch is ${\ shown($batch)}; expected a DataBatch")
        if !($batch isa AI::MXNet::DataBatch);
    my @data   = $batch->data->@*;
    my @labels = $self->{bound_labels}->@* ? $batch->label->@* : ();
    fail(sprintf 'the batch has %d data and %d label arrays; the module was bound for %d and %d',
        map { scalar @$_ } \@data, \@labels, @$self{qw(data bound_labels)})
        if @data != $self->{data}->@* || @labels && @labels != $self->{bound_labels}->@*;
    my @arrays = (@data, @labels);
    my @bound  = ($self->{data}->@*, $self->{labels}->@*);
    $self->_reshape(_fitted($self->{data}, \@data), _fitted($self->{bound_labels}, \@labels))
        if @arrays > @bound
        || grep { !same_shape($arrays[$_]->shape, $bound[$_]->shape) } keys @arrays;
    return $self->{group}->forward(\@arrays, $is_train);
}

sub backward ($self, @args) {
    my @grads = map { as_list($_) } arguments(\@args, out_grads => undef);
    $self->_require('params');
    fail('backward needs a module that was bound with for_training') if !$self->for_training;
    AI::MXNet::NDArray->_handles_of('the gradient of an output', @grads);
    return $self->{group}->backward(@grads);
}

sub forward_backward ($self, $batch) {
    $self->forward($batch, 1);
    return $self->backward;
}

sub get_outputs ($self, @args) {
    return $self->_require('params')->{group}->outputs(arguments(\@args, merge_multi_context => 1));
}

sub get_input_grads ($self, @args) {
    my ($merges) = arguments(\@args, merge_multi_context => 1);
    fail('get_input_grads needs a module that was bound with inputs_need_grad')
        if !$self->_require('params')->{inputs_need_grad};
    return [map { $self->{group}->input_grad($_, $merges) } $self->{data}->@*];
}

sub update_metric ($self, $metric, $labels) {
    $metric->update([as_list($labels)], $self->get_outputs);
    return;
}

1;
