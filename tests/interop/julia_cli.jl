# Runs checkpoint-cli for the Julia tests, and loads what it wrote.

const ROOT = dirname(dirname(@__DIR__))
const PROGRAM = get(ENV, "CKPT_CLI", joinpath(ROOT, "build/bin/checkpoint-cli"))
const SCRATCH = mktempdir()

fixture(name) = joinpath(ROOT, "tests/fixtures", dirname(name), "files", basename(name))

function export_file(source, extension, options...)
    target = tempname(SCRATCH) * extension
    run(pipeline(`$PROGRAM export $source $target $options`; stdout=devnull, stderr=joinpath(SCRATCH, "messages")))
    target
end

read_variables(path) = endswith(path, ".bson") ? Dict(string(k) => v for (k, v) in BSON.load(path, Main)) :
                       jldopen(file -> Dict(name => file[name] for name in keys(file)), path)

"Loading must not even warn."
variables(path) = @test_logs read_variables(path)
exported(name, options...; as=last(splitext(name))) = variables(export_file(fixture(name), as, options...))
original(name) = read_variables(fixture(name))

"Equal in types and values, all the way down."
function same(a, b)
    a isa AbstractDict && return b isa AbstractDict && keys(a) == keys(b) && all(k -> same(a[k], b[k]), keys(a))
    a isa Array && return b isa Array && size(a) == size(b) && (!isbitstype(eltype(a)) || eltype(a) == eltype(b)) &&
                          all(i -> isassigned(a, i) ? same(a[i], b[i]) : !isassigned(b, i), eachindex(a))
    typeof(a) == typeof(b) || return false
    a isa Union{Number,String,Symbol,Type,Char,Enum,AbstractArray,Set} && return isequal(a, b)
    all(i -> isdefined(a, i) ? same(getfield(a, i), getfield(b, i)) : !isdefined(b, i), 1:nfields(a))
end
