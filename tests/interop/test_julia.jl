# The real JLD2.jl and BSON.jl load our exports, in a Julia that has no GPU package.

using BSON, JLD2, Test

include("julia_cli.jl")

# JLD2 0.4 reads only the older format, and an edit keeps the format of its source.
const READS_LATER_FORMAT = pkgversion(JLD2) >= v"0.5"

include(joinpath(ROOT, "tests/fixtures/julia_awkward/awkward.jl"))

# The types that the fixtures hold, without their GPU arrays.
package(code) = Core.eval(Base.__toplevel__, code)
const NNlib = package(:(module NNlib; function relu end; end))
const Flux = package(:(module Flux
    struct Chain{T}; layers::T; end
    struct Dense{F,M<:AbstractMatrix,B}; weight::M; bias::B; σ::F; end
    module Optimise
        mutable struct ADAM; eta::Float64; beta::Tuple{Float64,Float64}; state::IdDict; end
    end
end))
const AutoGrad = package(:(module AutoGrad; mutable struct Param{T}; value::T; opt; end; end))
const Zygote = package(:(module Zygote
    mutable struct Buffer{T,A<:AbstractArray{T}}; data::A; freeze::Bool; end
    struct IdSet{T}; dict::IdDict{T,Nothing}; end
    struct Params; order::Buffer; params::IdSet{Any}; end
end))
const Knet = package(:(module Knet
    mutable struct Adam; lr; beta1; beta2; eps; t::Int; gclip; fstm; scndm; end
    struct ParamJLD; value; end
    module Train20
        import ..Adam
    end
    module Ops20_gpu
        struct JLD2RNN
            w; h; c; inputSize; hiddenSize; numLayers; dropout; seed; inputMode; direction; mode; algo; dataType
        end
    end
    module Ops20
        struct RNN; saved; end
        $JLD2.rconvert(::Type{RNN}, saved::parentmodule(@__MODULE__).Ops20_gpu.JLD2RNN) = RNN(saved)
    end
end))
struct Chain; layers; end
struct Dense; w; b; f; end
struct Embed; w; end
mutable struct Node; name::String; weight::Matrix{Float32}; next::Any; end

function check_ties_and_state(loaded)
    layers, state = loaded["model"].layers, loaded["opt"].state
    @test layers[2].weight === layers[3].weight
    @test state isa IdDict && length(state) == 5
    @test all(p -> size(state[p][1]) == size(p), (p for layer in layers for p in (layer.weight, layer.bias)))
end

function test_conversions(extension)
    @testset "Flux.state keeps its nesting" begin
        through_bson = export_file(fixture("julia/flux_state_cpu.jld2"), ".bson")
        state = variables(export_file(through_bson, extension, "--weights-only"))["model_state"]
        @test state.layers[1].layers[1].layers[4] === ()
        @test state.layers[1].layers[1].layers[5].ϵ === 1f-5
        READS_LATER_FORMAT && @test same(state, original("julia/flux_state_cpu.jld2")["model_state"])
    end
    @testset "every dtype and plain value" begin
        loaded = exported("julia/variety.bson", "--weights-only"; as=extension)
        @test loaded["ramp"] == [1 3 5; 2 4 6]
        @test same(loaded, original("julia/variety.bson"))
    end
    @testset "ties and an IdDict" check_ties_and_state(exported("julia/adam_iddict_tied.jld2", "--weights-only"; as=extension))
    @testset "[i, j] stays [i, j]" begin
        header = """{"w":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}}"""
        source = joinpath(SCRATCH, "row_major.safetensors")
        write(source, UInt64(length(header)), header, Float32.(1:6))
        @test variables(export_file(source, extension))["w"] == Float32[1 2 3; 4 5 6]
    end
end

"Between the two formats every value keeps its type."
function test_translations()
    check_ties_and_state(exported("julia/adam_iddict_tied.bson"; as=".jld2"))
    @test same(exported("julia/variety.bson"; as=".jld2"), original("julia/variety.bson"))
    @test same(exported("julia/variety_jld2v04.jld2"; as=".bson"), original("julia/variety.bson"))
    weights = exported("julia/zygote_params_cpu.bson"; as=".jld2")["weights"]
    @test weights isa Zygote.Params && all(w -> haskey(weights.params.dict, w), weights.order.data)
    @test exported("julia/damaged_cut_60.bson", "--drop-lost"; as=".jld2")["opt"] isa Flux.Optimise.ADAM
    READS_LATER_FORMAT || return
    check_ties_and_state(exported("julia/adam_iddict_tied.jld2"; as=".bson"))
    ring = exported("julia/cyclic.jld2"; as=".bson")["ring"]
    @test ring isa Node && ring.next.next === ring
    name = "julia/knet_host_bytes_in_ptr.jld2"
    @test same(exported(name; as=".bson"), exported(name))
    @test all(group -> group isa Union{Dict{String,Any},Number,Array}, values(exported("julia/nested_groups.jld2"; as=".bson")))
end

function test_awkward(name)
    loaded = exported(name, "--drop-lost")
    expected = endswith(name, ".bson") ? awkward() : (; awkward()..., jld2_extras()...)
    @testset "$key" for (key, value) in pairs(expected)
        @test same(loaded[string(key)], value)
    end
    @test loaded["ties"]["first"] === loaded["ties"]["second"][1]
    gpu = loaded["gpu"]
    if endswith(name, ".bson")
        @test loaded["markers"][1] === loaded["markers"][2]
        @test gpu.list == [nothing, nothing] && isempty(gpu.named)
    else
        @test gpu.list isa Vector{Vector{Float32}} && gpu.list == [ramp(2), ramp(3)]
        @test gpu.named isa Dict{String,Vector{Float32}} && gpu.named["w"] == ramp(4)
        @test gpu.loose isa Vector{Array} && gpu.loose == [ramp(5)]
        @test gpu.moments[gpu.model[1]] == (2 .* ramp(2, 3), 0.9)
    end
end

function test_kept_values()
    state = exported("julia/cuda63_values_kept.jld2")["model_state"]
    @test state.layers[1].weight isa Array{Float32,4} && state.layers[3].bias isa Vector{Float32}
    filled = exported("julia/cuda63_gpu.bson", "--fill-from", fixture("julia/cuda63_values_kept.jld2"))
    @test same(filled["model_state"], state)

    embeddings = map(["knet_jld2cuarray_values_kept", "knet_jld2knetarray_values_kept", "knet_host_bytes_in_ptr"]) do name
        exported("julia/$name.jld2")["model"].layers[1].w
    end
    @test all(w -> w isa AutoGrad.Param{Matrix{Float32}} && size(w.opt.fstm) == (8, 50), embeddings)
    @test same(embeddings[1], embeddings[2])
    @test exported("julia/knet_knetjld_values_kept.jld2")["model"].w.value isa Matrix{Float32}
    if VERSION >= v"1.11"
        loaded = exported("julia_awkward/julia112.jld2")
        @test loaded["memory"] isa Memory{Float32} && loaded["memory"] == ramp(3)
        @test eltype(loaded["bfloat16"]) == Core.BFloat16
    end
end

function test_lost_values(gpu_file)
    donor = fixture("julia/flux_state_cpu.jld2")
    expected = variables(export_file(donor, ".bson"))
    @test same(exported(gpu_file, "--fill-from", donor), expected)
    conv = exported(gpu_file, "--drop-lost")["model_state"].layers[2]
    @test conv.weight === nothing && conv.bias === nothing && conv.stride === (1, 1)
end

function test_damaged_jld2()
    donor = fixture("julia/flux_state_cpu.jld2")
    expected = read_variables(donor)
    for name in ["damaged_cut_60", "damaged_flipped_header_byte"]
        @test same(exported("julia/$name.jld2", "--fill-from", donor), expected)
    end
    @test same(only(values(exported("julia/damaged_writer_killed.jld2", "--drop-lost"))), expected["model_state"])
    survivor = only(values(exported("julia/damaged_cut_60.jld2", "--drop-lost")))
    @test survivor.layers[2].weight === nothing
    @test same(survivor.layers[1].layers[1].layers[1], expected["model_state"].layers[1].layers[1].layers[1])
    @test exported("julia_awkward/killed_midway.jld2", "--drop-lost")["unnamed_1"] ==
          (first=ramp(2, 3), epoch=7, fatal=nothing, second=nothing, steps=nothing)
    @test exported("julia/knet_param_cuarray_pointer_only.jld2", "--drop-lost")["model"].layers[1].w.value === nothing
end

function test_bson_edits()
    whole = original("julia/adam_iddict_tied.bson")
    filled = exported("julia/damaged_cut_60.bson", "--fill-from", fixture("julia/adam_iddict_tied.bson"))
    @test same(filled["model"], whole["model"])
    @test same(filled["opt"].state[filled["model"].layers[1].weight], whole["opt"].state[whole["model"].layers[1].weight])
    dropped = exported("julia/damaged_cut_60.bson", "--drop-lost")
    @test dropped["model"].layers[1].weight === nothing && length(dropped["opt"].state) == 5

    donor = fixture("julia/zygote_params_cpu.bson")
    weights = exported("julia/zygote_params_gpu_cuda35.bson", "--fill-from", donor)["weights"]
    @test weights.order.data == read_variables(donor)["weights"].order.data
    @test all(w -> haskey(weights.params.dict, w), weights.order.data)
    @test exported("julia/knet_knetarray_pointer_only.bson", "--drop-lost")["model"].w.value === nothing
end

"BSON stores the code of a closure, which only the Julia that wrote it can load."
function test_closures()
    donor = joinpath(SCRATCH, "scale.bson")
    BSON.bson(donor; layers=((scale=ramp(2),),))
    layers = exported("julia_awkward/closure_gpu_julia110.bson", "--fill-from", donor)["layers"]
    @test [Base.invokelatest(layer, 0) for layer in layers] == [(0, ramp(2)), (0, ramp(3))]
end

"A damaged text header makes an export rewrite a file that it would otherwise copy."
function rewritten(name)
    source = tempname(SCRATCH) * ".jld2"
    write(source, setindex!(read(fixture(name)), UInt8('X'), 3))
    export_file(source, ".jld2")
end

function test_rewriting()
    check_ties_and_state(variables(rewritten("julia/adam_iddict_tied.jld2")))
    ring = variables(rewritten("julia/cyclic.jld2"))["ring"]
    @test ring.next.next === ring
    @test load(rewritten("julia/nested_groups.jld2")) == load(fixture("julia/nested_groups.jld2"))
    pkgversion(JLD2) >= v"0.6" || return # Earlier versions need further packages for these filters.
    @testset "$filter" for filter in ["deflate", "deflate_jld2v04", "shuffle_deflate", "zstd"]
        name = "julia/compressed_$filter.jld2"
        path = rewritten(name)
        @test same(variables(path), original(name))
        @test filesize(path) < 1.1 * filesize(fixture(name))
    end
end

println("Julia $VERSION, JLD2 $(pkgversion(JLD2)), BSON $(pkgversion(BSON))")
@testset "Julia loads our exports" begin
    @testset "conversion to $extension" for extension in [".jld2", ".bson"]
        test_conversions(extension)
    end
    @testset "translation" test_translations()
    @testset "appending to our file" begin
        path = export_file(fixture("julia/variety.bson"), ".jld2")
        jldopen(file -> file["later"] = (a=ramp(2), b=Dict("c" => 1)), path, "a+")
        @test variables(path)["later"].a == ramp(2)
        @test success(`$PROGRAM check $path`)
    end
    @testset "format 0.1.1" begin
        test_awkward("julia_awkward/awkward_jld2v04.jld2")
        test_lost_values("julia/flux_state_gpu_cuda54_jld2v04.jld2")
    end
    @testset "BSON" begin
        test_bson_edits()
        VERSION.minor == 10 && test_closures()
        VERSION >= v"1.12" && test_awkward("julia_awkward/awkward.bson")
    end
    READS_LATER_FORMAT && @testset "format 0.2.0" begin
        test_awkward("julia_awkward/awkward.jld2")
        test_kept_values()
        test_lost_values("julia/flux_state_gpu_cuda54.jld2")
        test_damaged_jld2()
        test_rewriting()
    end
end
