"""The scripts that need more than splitting at spaces, as the insides of regular expressions' character classes."""

KANA = "\u3041-\u3096\u3099\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
HAN = "々〆\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
UNSPACED = KANA + HAN + SOUTHEAST_ASIAN
HANGUL = "가-힣"

# Punctuation that stands inside a word: the Catalan dot, Hebrew's geresh and gershayim.
WORD_JOINERS = "·׳״"
# More that stands inside a hashtag: Japanese dots and wave dashes, the Hebrew hyphen, Tibetan syllable marks.
HASHTAG_JOINERS = "・･〜～゠〃־་༌"

# Korean particles, by the sound that they follow.
_AFTER_CONSONANT = "이 은 을 과 과의 과는 이나 이랑 이라는 이라고 으로 으로는 으로도 으로의 으로서 으로써 으로부터"
_AFTER_VOWEL = "가 는 를 와 와의 와는 랑 라는 라고"
_AFTER_VOWEL_OR_L = "로 로는 로도 로의 로서 로써 로부터"
_AFTER_ANY = """의 도 만 에 에는 에도 에선 에서 에서는 에서도 에서의 에게 에게는 에게도 에게서 한테 께서 까지 까지는
까지도 부터 부터는 보다 보다는 처럼 마다 조차 마저 만큼 만은 만을 만이 들 들이 들은 들을 들의 들과 들도 들에게 입니다"""
CONSONANT, VOWEL, L_SOUND = 1, 2, 4
KOREAN_PARTICLES = {
    particle: sounds
    for particles, sounds in [
        (_AFTER_CONSONANT, CONSONANT | L_SOUND),
        (_AFTER_VOWEL, VOWEL),
        (_AFTER_VOWEL_OR_L, VOWEL | L_SOUND),
        (_AFTER_ANY, CONSONANT | L_SOUND | VOWEL),
    ]
    for particle in particles.split()
}
# Endings of common nouns that only look as if a particle were attached.
KOREAN_NOUN_ENDINGS = """
고양이 어린이 원숭이 호랑이 젊은이 볶이 놀이 걸이 잡이 맞이 살이 돌이 둥이 팽이 쟁이 마을 가을
노을 김정은 결과 효과 학과 주의 회의 협의 합의 논의 강의 도로 경로 통로 프로 제로 히어로
경기도 강원도 제주도 충청도 전라도 경상도 북도 남도 울릉도 반도 제도 속도 온도 습도 지도 철도 보도
시도 정도 년도 용도 강도 밀도 만족도 신뢰도 선호도 불만 비만 미만 휴가 투자가 정치가 소아과 피부과
아보카도 콜로라도 토네이도 사랑 자랑 핸들 캔들
"""
